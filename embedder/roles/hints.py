"""What a column's name suggests. The values come first; a name decides what they leave open."""

import re
import unicodedata
from functools import lru_cache

# Words in Latin letters match whole; a leading * also matches the end of a compound.
# Chinese and Japanese words match anywhere.
_CODE_ANYWHERE = """
id uuid guid *code *nummer sku zip plz postal fips codigo 番号 コード 编号 编码 代码 代号 邮编
"""
_CODE_AT_THE_END = """
key cd no nr nbr num number *type typ class *klasse
category cat *kategorie group *gruppe segment cluster zone region district ward state county
store shop branch *filiale dept department product item artikel customer kunde user account
flight route line station channel status flag label grade tier origin brand model season saison
tienda magasin loja tipo 区分 種別 種類 类别 类型 店舗 门店
"""
_CALENDAR = """
year yr jahr annee ano anno month mnth mon mo monat mois mes week wk kw woche weekday dow wday
dayofweek dayofyear weekofyear wochentag day tag jour dia hour hr stunde heure hora quarter qtr
quartal decade 曜日 星期 年度 年份 月份 季度
"""
_MEASURE = """
count counts cnt n total sum amount amt qty quantity units sales sold revenue profit price cost fee
fare income salary wage balance spend value age distance dist delay duration time length width
height depth weight mass size volume area rate ratio percent pct score temp temperature speed
population pop customers users visitors visits orders items views clicks years months weeks days
hours minutes seconds mins secs km kg cm mm usd eur avg mean median min max tenure experience
*umsatz *preis *menge *anzahl *betrag *kosten *gewicht alter *dauer *wert absatz stuck prix montant
ventes quantite precio ventas cantidad importe edad
売上 金額 価格 単価 数量 個数 件数 人数 客数 年齢 距離 销量 销售 金额 价格 单价 年龄 距离 收入 重量
"""
_TARGET = """
target label y outcome response class churn churned survived default fraud
sales revenue price *umsatz *preis profit demand salary delay
ventas ventes 売上 販売 価格 销量 销售 价格
"""
_DATE = "date *date datum *datum dt day ymd yyyymmdd datetime timestamp fecha 日付 日期 年月"
_COUNT_OF = re.compile(r"^(n|num|number|no|nr|anzahl) [^\W\d]|\bper\b")


def names_a_code(name: str) -> bool:
    """A "store" and a "price code" are codes, but "store footfall" is not."""
    is_code = _last_match(name, _CODE_ANYWHERE) > _last_match(name, _MEASURE)
    return (is_code or _ends_with(name, _CODE_AT_THE_END)) and not _counts(name)


def names_a_measure(name: str) -> bool:
    if _counts(name):
        return True
    return _last_match(name, _MEASURE) > _last_match(name, _CALENDAR) and not names_a_code(name)


def names_a_calendar_part(name: str) -> bool:
    """A "day of week" and an "order month" do, but "day calls" does not."""
    is_part = _ends_with(name, _CALENDAR) or name in ("年", "月", "日", "時", "周")
    is_numbered = _last_match(name, _CALENDAR) >= 0 and _last_match(name, "of built") >= 0
    return (is_part or is_numbered) and not names_a_measure(name)


def names_an_id(name: str) -> bool:
    return _last_match(name, "id uuid guid") >= 0


def names_a_date(name: str) -> bool:
    return _last_match(name, _DATE) >= 0


def target_rank(name: str) -> int | None:
    """Lower for a name that is more likely the thing to predict; None for no such name."""
    text = _words(name)
    return next((n for n, hint in enumerate(_TARGET.split()) if _find(text, hint) >= 0), None)


def _counts(name: str) -> bool:
    return bool(_COUNT_OF.search(_words(name)))


@lru_cache(maxsize=64)
def _words(name: str) -> str:
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Za-z])(?=\d)", " ", plain)
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", spaced).lower()))


def _ends_with(name: str, hints: str) -> bool:
    text = _words(name).rstrip("0123456789 ")
    return any(
        f" {text}".endswith(f" {hint}" if hint.isascii() and hint[0] != "*" else hint.lstrip("*"))
        for hint in hints.split()
    )


def _last_match(name: str, hints: str) -> int:
    text = _words(name)
    return max(_find(text, hint) for hint in hints.split())


def _find(text: str, hint: str) -> int:
    """Where the hint last ends in the text, or -1."""
    word = hint.removeprefix("*")
    if hint.isascii():
        word = f"{word} " if hint.startswith("*") else f" {word} "
    start = f" {text} ".rfind(word)
    return start + len(word.rstrip()) if start >= 0 else -1
