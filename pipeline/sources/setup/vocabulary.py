"""The column names that teams usually give each role, the likeliest first. Only `init` uses them."""

import re

from ..columns import plain

_WORDS = {
    "time": """time timestamp ts event_time event_ts impression_time imp_time log_time request_time
        req_time server_time expose_time datetime paid_at pay_time order_time conversion_time
        click_time clicked_at created_at date day dt ds stat_date report_date event_date data_date
        train_date date_start datum tag fecha 时间 时间戳 曝光时间 请求时间 支付时间 下单时间 点击时间
        日期 统计日期 数据日期""",
    "business_line": """business_line biz biz_line business line bu scene scene_id scenario surface
        product_line channel campaign 业务线 业务 场景 频道""",
    "model": """model model_name model_id model_version model_ver ranker algo algorithm policy strategy
        variant variante arm experiment exp exp_id exp_name experiment_id experiment_group exp_group
        ab_group bucket group treatment ad_set version modell 模型 模型名称 模型名 模型版本 实验组
        实验分组 实验 分组 分桶 策略 算法""",
    "user": """user user_id userid uid member_id customer_id visitor_id device_id did buyer_id 用户
        用户id 用户编号 设备id""",
    "weight": "weight sample_weight row_weight 权重 样本权重",
    "task": "task target objective 任务 目标",
    "click": """click is_click clicked is_clicked is_clk clk click_label label_click ctr_label
        label_ctr y_click 是否点击 点击 label y target 标签""",
    "conversion": """conversion is_conversion converted is_converted is_conv conv is_order order
        ordered is_buy buy purchase is_purchase purchased is_pay pay paid cvr_label label_cvr 是否转化
        是否下单 是否购买 是否支付 转化 下单 购买""",
    "impressions": """impressions impression impr imps imp exposures exposure expo shows show pv views
        imp_cnt show_cnt expo_cnt impressionen impresiones 曝光量 曝光数 曝光次数 曝光 曝光pv 展现量
        展现 展示数 展示量 展示次数""",
    "clicks": """clicks link_clicks click_cnt clk_cnt click_count num_clicks click clk klicks clics
        点击量 点击数 点击次数 点击pv 点击""",
    "conversions": """conversions orders purchases results order_cnt conv_cnt conversion_count conv
        conversion käufe konversionen conversiones 转化量 转化数 转化次数 下单量 下单数 订单量 订单数
        成交量 成交笔数 转化 下单 购买""",
    "ctr": "ctr click_rate click_through_rate klickrate 点击率",
    "cvr": "cvr conversion_rate conv_rate 转化率 下单率",
    "ctcvr": "ctcvr 曝光转化率",
    "auc": "auc roc_auc auroc test_auc val_auc valid_auc eval_auc offline_auc 离线auc auc值",
    "auc_se": "auc_se auc_stderr auc_std_err",
    "gauc": "gauc group_auc uauc",
    "rows": "rows n samples n_samples num_samples sample_count 样本数 样本量",
    "positives": "positives n_pos num_positives pos 正样本数",
    "logloss": "logloss log_loss",
    "slice": "position pos slot platform os device device_type country region 位置 坑位 平台",
    "key": "request_id req_id impression_id imp_id click_id trace_id pv_id pvid log_id 请求id 曝光id",
    "item": "item_id item ad_id sku_id product_id 商品id",
}
WORDS = {role: words.split() for role, words in _WORDS.items()}

SCORE = re.compile(r"^p_|^p(?:ctr|cvr|ctcvr)|^y_?hat|score|pred|prob|logit|预估|预测|得分|打分|分数")
# What is left of a score column's name without these is a model's name.
SCORE_WORDS = re.compile(
    r"(?i)(?<![a-z0-9])(?:p?(?:ctcvr|ctr|cvr)|p|y|hat|scores?|pred(?:ict(?:ion|ed)?)?|prob(?:a|ability)?|logit"
    r"|click|conv|conversion|order|model|rank|final)(?![a-z0-9])|预估|预测|得分|打分|分数|点击率|转化率"
)


def word(name: str) -> str:
    """A header less its unit and punctuation: `CTR (%)`, `Impr.` and `userId` are ctr, impr and user_id."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"_?\(.*\)|[.%]", "", plain(name)).strip("_")


def task_of_score(name: str) -> str:
    if "ctcvr" in (name := word(name)):
        return "ctcvr"
    return "cvr" if re.search("cvr|conv|order|buy|pay|purchase|转化|下单", name) else "ctr"
