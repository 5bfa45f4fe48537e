import threading

import pytest
from sqlalchemy import Engine, event

from benchmarks.crashes import contents, half_days, trials
from tests.site import LOG, Site


def test_kills_and_races_end_as_an_undisturbed_run_does(new_database, tmp_path):
    with trials(tmp_path, new_database) as each:
        each.kill(2, seed=7)
        each.race()
    assert all(reference.messages for reference in each.references)
    assert each.tally.pop("repeated messages") <= 2
    assert +each.tally == {"kills": 2, "races": 2}


def test_the_check_for_half_days_can_fail(tmp_path):
    site = Site(tmp_path, LOG)
    site.log(1)
    site.run(today=2)
    whole = contents(site.config)
    assert half_days(whole, {}, whole) == 0
    assert half_days(whole | {"offline_curves": []}, {}, whole) == half_days({}, whole, whole) == 1


@pytest.mark.parametrize("kind", ["postgresql", "mariadb", "mysql"])
def test_a_database_that_restarts_in_the_middle_of_a_day_costs_no_data(request, tmp_path, kind):
    server = request.getfixturevalue(kind)
    calm, shaken = (Site(tmp_path, LOG, server.new_database()) for _ in range(2))
    shaken.log(1, 2)
    restart = threading.Thread(target=server.start)

    def crash_once(_conn, _cursor, statement, *_):
        if statement.startswith("INSERT INTO online_metrics") and restart.ident is None:
            server.crash()
            restart.start()

    event.listen(Engine, "before_cursor_execute", crash_once)
    try:
        assert shaken.run(today=3).failures == []
    finally:
        event.remove(Engine, "before_cursor_execute", crash_once)
        restart.join()
    survived = contents(shaken.config)
    assert list(shaken.read("runs")["status"]) == ["ok", "ok"]
    calm.configure(LOG)
    calm.run(today=3)
    assert survived == contents(calm.config)
