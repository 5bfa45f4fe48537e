"""The reader's language. Every sentence goes through these two, so that gettext can find and translate it."""

from gettext import NullTranslations

_translations = NullTranslations()

_ = _translations.gettext
ngettext = _translations.ngettext
