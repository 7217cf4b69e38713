"""Guess what a column holds from the words in its name.

The values come first, and a name decides only what they leave open. The word lists cover English
and some common words of German, French, Spanish, Chinese and Japanese.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# Words in Latin letters match whole; a leading * also matches the end of a compound.
# Chinese and Japanese words match anywhere.
_CODE_ANYWHERE = """
id uuid guid *code cod *nummer sku zip plz postal fips codigo 番号 コード 编号 编码 代码 代号 邮编
"""
_CODE_AT_THE_END = """
key cd no nr nbr num number *type typ class *klasse
category cat *kategorie group *gruppe segment cluster zone region district ward state county
store shop branch *filiale dept department product item artikel customer kunde user account
flight route line station channel status flag label grade tier origin brand model season saison
subject patient person employee member student family household firm company supplier vendor seller
rep agent driver team player hospital clinic site plant warehouse outlet location sector industry
tienda magasin loja tipo 区分 種別 種類 类别 类型 店舗 门店
"""
# Each part of the calendar: its words, and the lowest and highest that its last value can be.
_CALENDAR_PARTS = {
    "month mnth mth mon mo monat mois mes 月份": (11, 12),
    "weekday dow wday dayofweek wochentag 曜日 星期": (4, 7),
    "week wk kw woche weekofyear": (48, 53),
    "day tag jour dia": (28, 31),
    "hour hr stunde heure hora": (20, 24),
    "quarter qtr quartal 季度": (4, 4),
}
_YEAR = "year yr jahr annee ano anno decade 年度 年份"
_CALENDAR = " ".join([*_CALENDAR_PARTS, "dayofyear", _YEAR])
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
# The three lists of targets each put the likelier first.
_TARGET_ITSELF = "target label y outcome response"
_OUTCOME = """
churn churned exited attrition survived died default defaulted fraud converted conversion clicked
purchased subscribed cancelled canceled returned approved accepted won success late delayed
"""
_RESULT = """
sales revenue *umsatz price *preis profit demand salary wage delay ventas ventes
売上 販売 価格 销量 销售 价格 charges rent total amount spend cost fare earnings units sold quantity
qty absatz *menge *betrag orders count cnt rating score yield duration value
"""
_PLACE = "lat latitude lon long lng longitude coord easting northing"
_TRAIT = "age alter edad sex gender male female race ethnicity 年齢 年龄 性別 性别"
_MOMENT = "ts epoch unix unixtime created updated modified at"
_WRITTEN_CODE = "version ver release firmware phone *telefon telephone tel mobile fax 電話 电话"
_SPAN = "duration *dauer elapsed spent taken worked length lap pace wait hours minutes duree"
# English words that end as "townid" does.
_NO_ID = r"(paid|[sl]aid|valid|humid|acid|hybrid|grid|solid|liquid|fluid|rapid|covid|lipid|oid)$"
_DATE = "date *date datum *datum dt day ymd yyyymmdd datetime timestamp fecha 日付 日期 年月"
_EXPOSURE = re.compile(
    r"(total |earned )?(expo|exposures?|expos)( (years|months|days|time|yrs))?|.*\bat risk"
    r"|(person|policy|patient|car|vehicle|life|member|insured) (years?|months|days|time)|pyears"
    r"|(years|months|days|time) (insured|exposed|covered|observed|in force)|jahreseinheiten"
)
_AT_RISK = """
duration *dauer years months weeks days hours time service holders policies population pop residents
inhabitants einwohner impressions sessions visits visitors trials attempts miles mileage km
"""
_AVERAGE = """
rate ratio share proportion pct percent percentage mean avg average per ctr cvr frequency severity
*quote mittelwert durchschnitt taux moyenne tasa promedio 率 平均
"""
_CASES = """
n count cnt freq cases rows records obs observations size respondents responses customers users
visitors visits sessions impressions policies claims patients students employees headcount people
population trials attempts orders transactions loans reviews votes sent anzahl 件数 人数
"""
_TAKINGS = (
    "sales revenue turnover *umsatz fare price *preis amount subtotal spend bill ventas ventes 売上"
)
_COMES_OF_TAKINGS = """
profit margin *gewinn tax taxes vat gst mwst *steuer tip tips gratuity commission cogs total gross
subtotal beneficio 利益 税
"""
_TRANSACTION = """
order invoice ticket transaction txn trans receipt booking reservation basket cart bill payment
shipment delivery session trip ride visit case incident document doc voucher po *auftrag *rechnung
*beleg bestellung commande facture pedido factura 注文 伝票 订单
"""
_SHOPPER = "user viewer visitor listener reader player member customer client household kunde"
_PERSON = f"""{_SHOPPER}
employee emp staff personnel badge worker person salesperson cust patient student pupil
respondent participant donor subscriber guest passenger applicant candidate borrower policyholder
buyer shopper teacher doctor nurse cashier mitarbeiter kunden cliente empleado employe
paciente usuario 顧客 会員 社員 従業員 患者 客户 会员 员工 用户
"""
# A subject can be one that is taught, and a driver one of costs. Their codes are those of people.
_PERSON_IF_CODED = "subject subj driver child individual"
_OF_A_PERSON = """
salary pay wage wages gehalt gender sex birth dob birthdate hire hired
給与 工资 性別 性别
"""
_PERSONS_ID = re.compile(
    r"^(?:id|name|code|cod)(?: of| de| del)? (?P<after>.+)"
    r"|(?P<before>.*?) ?(?:id|no|nr|num|number|nummer|key|code|ref|(?:full |last )?name|e ?mail"
    r"|番号|编号|名)$"
)
_PERSONAL = re.compile(r"(full|last|family|sur) ?name|e ?mail( address)?|氏名|姓名")
_MONEY = """
sales revenue *umsatz price *preis profit salary wage wages pay income cost *kosten fare fee amount
*betrag charges spend value rent total
"""
_COUNT_OF = re.compile(r"^(n|num|number|no|nr|anzahl) [^\W\d]|\bper\b")


def names_a_code(name: str) -> bool:
    """Whether the name is a code's, as "store" and "price code" are but "store footfall" is not."""
    is_code = _last_match(name, _CODE_ANYWHERE) > _last_match(name, _MEASURE) or _ends_in_id(name)
    return (is_code or _ends_with(name, _CODE_AT_THE_END)) and not _names_a_count(name)


def names_a_measure(name: str) -> bool:
    """Whether the name is that of a count, an amount or a measurement."""
    if _names_a_count(name):
        return True
    return _last_match(name, _MEASURE) > _last_match(name, _CALENDAR) and not names_a_code(name)


def names_a_calendar_part(name: str) -> bool:
    """Whether the name is a part of a date, such as "day of week", but not "day calls"."""
    is_part = _ends_with(name, _CALENDAR) or name in ("年", "月", "日", "時", "周")
    is_numbered = _last_match(name, _CALENDAR) >= 0 and _last_match(name, "of built") >= 0
    return (is_part or is_numbered) and not names_a_measure(name)


def fits_a_calendar_part(name: str, lowest: float, highest: float) -> bool:
    """Whether the name mentions a part and the values span it, as 1 to 12 do for "MoSold"."""
    return (
        lowest in (0, 1)
        and not _names_a_count(name)
        and not _ends_with(name, "sales amount count total")
        and any(
            _mentions(name, words) and least <= highest <= most
            for words, (least, most) in _CALENDAR_PARTS.items()
        )
    )


def names_a_year(name: str) -> bool:
    is_named_so = _mentions(name, _YEAR) or _ends_with(name, "*yr built") or name == "年"
    return is_named_so and not _names_a_count(name)


def names_an_id(name: str) -> bool:
    return _last_match(name, "id uuid guid") >= 0 or _ends_in_id(name)


def names_a_written_code(name: str) -> bool:
    """Whether the name is that of a version or a phone number, which only look like numbers."""
    return _ends_with(name, _WRITTEN_CODE) and not _names_a_count(name)


def names_a_span(name: str) -> bool:
    """Whether the name is that of a duration, in which 08:35 is not a time of day."""
    return _last_match(name, _SPAN) >= 0 or _words(name).startswith(("time on ", "time to "))


def names_a_date(name: str) -> bool:
    return _last_match(name, _DATE) >= 0


def names_a_moment(name: str) -> bool:
    return names_a_date(name) or _last_match(name, f"{_MOMENT} time") >= 0


def names_a_circumstance(name: str) -> bool:
    """Whether the name says when, where or who, which makes the column an unlikely target."""
    is_named_so = _ends_with(name, f"{_DATE} {_MOMENT} {_PLACE} {_TRAIT}") and not _names_a_count(
        name
    )
    return is_named_so or names_a_calendar_part(name)


def names_an_exposure(name: str) -> bool:
    """Whether the name can only be an exposure, such as "policy years", but not "sun exposure"."""
    return bool(_EXPOSURE.fullmatch(_words(name)))


def names_what_is_at_risk(name: str) -> bool:
    """Whether the name could be an exposure, such as "population", if the values agree."""
    return _ends_with(name, _AT_RISK)


def names_an_average(name: str) -> bool:
    return _last_match(name, _AVERAGE) >= 0 or "%" in name


def names_cases(name: str) -> bool:
    """Whether the name counts the cases behind a row, such as "respondents"."""
    return _ends_with(name, _CASES) and not names_an_average(name)


def names_money(name: str) -> bool:
    return _last_match(name, _MONEY) >= 0


def names_what_comes_of(name: str, target: str) -> bool:
    """Whether the name is an amount that follows from the target.

    Beside "sales", a "profit" or a "tax amount" is one, but a "tax rate" is a cause.
    """
    if names_an_average(name) or names_a_code(name) or not _ends_with(target, f"{_TAKINGS} total"):
        return False
    without_unit = re.sub(r"( (amount|amt|paid|value|usd|eur|gbp))+$", "", _words(name))
    return _ends_with(without_unit, _COMES_OF_TAKINGS)


def _without_id_suffix(name: str) -> str:
    return re.sub(r" ?(id|no|nr|num|number|nummer|key|code|ref|番号|编号)$", "", _words(name))


def names_a_transaction(name: str) -> bool:
    """Whether the name is a transaction's, such as "InvoiceNo", but not "order channel"."""
    return _ends_with(_without_id_suffix(name), _TRANSACTION)


def names_a_shopper(name: str) -> bool:
    """Whether the name is that of someone whose rows can be taken as one basket."""
    return _ends_with(_without_id_suffix(name), _SHOPPER)


def names_a_person(name: str, *, has_codes: bool) -> bool:
    """Whether the name is a person's, such as "employee" or "email", but not "age of patient".

    `has_codes` says that the values look like codes, which lets words such as "subject" count too.
    """
    is_about_one = {"of", "as", "by", "per", "is"}.intersection(_words(name).split())
    hints = f"{_PERSON} {_PERSON_IF_CODED}" if has_codes else _PERSON
    is_named_so = _ends_with(name, hints) or bool(_PERSONAL.fullmatch(_words(name)))
    return is_named_so and not is_about_one and not _names_a_count(name)


def names_a_persons_id(name: str) -> bool:
    """Whether the name identifies a person, as "Customer ID" and "employee_name" do."""
    parts = _PERSONS_ID.match(_words(name))
    whose = (parts["before"] or parts["after"] or "") if parts else ""
    return whose == "payroll" or names_a_person(whose, has_codes=True)


def is_a_persons_name(name: str, columns: Iterable[str]) -> bool:
    """Whether a plain "name" or "id" is a person's, judging by another column such as "salary"."""
    is_plain = _words(name) in ("name", "id", "nom", "nombre", "名前")
    return is_plain and any(_last_match(other, _OF_A_PERSON) >= 0 for other in columns)


def share_a_word(name: str, other: str) -> bool:
    """Whether a word of the shorter name occurs in the longer, as with "wage" and "logwage"."""
    one, two = sorted((_words(name), _words(other)), key=len)
    return any(len(word) > 2 and word in two for word in one.split())


def target_rank(name: str, *, is_number: bool, is_yes_or_no: bool) -> int | None:
    """Rank the name as a target, with the likeliest lowest, or return None if it suggests none.

    The values must suit the word: "sales" is a target, and "sales channel" is not.
    """
    text, hints = _words(name), _TARGET_ITSELF.split()
    if text in hints or _ends_with(name, "target outcome"):
        return hints.index(text.split()[-1])
    rank = len(hints)
    for words, is_suited in ((_OUTCOME, is_yes_or_no), (_RESULT, is_number)):
        for hint in words.split():
            if is_suited and _find(text, hint) >= 0:
                return rank
            rank += 1
    return None


def are_of_a_series(name: str, other: str) -> bool:
    """Whether the names start with one word, as "q1" and "q2" or "time.bus" and "time.rail" do."""
    return _words(name).split()[:1] == _words(other).split()[:1]


def _ends_in_id(name: str) -> bool:
    """Whether the last word has an id run into it, as in "townid", "PID" and "obsno"."""
    last = (_words(name).split() or [""])[-1]
    is_word = re.search(_NO_ID, last) or last in ("aid", "bid", "kid", "lid", "mid")
    return bool(re.search(r"(id|cod|[^aeioulm]no)$", last)) and not is_word


def _mentions(name: str, hints: str) -> bool:
    """Whether a hint occurs as a word or, if it is long, inside a word but not as a plural."""
    long = "|".join(hint for hint in hints.split() if len(hint) >= 4)
    return _last_match(name, hints) >= 0 or bool(re.search(f"({long})(?!s\\b|ly)", _words(name)))


def _names_a_count(name: str) -> bool:
    """Whether the name is like "n items", "number of rooms" or "visits per day"."""
    return bool(_COUNT_OF.search(_words(name)))


@lru_cache(maxsize=64)
def _words(name: str) -> str:
    """Return the name as lower-case words without accents, with camel case split."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Za-z])(?=\d)", " ", plain)
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", spaced).lower()))


def _ends_with(name: str, hints: str) -> bool:
    """Whether the name ends with one of the hints, apart from any number after it."""
    text = _words(name).rstrip("0123456789 ")
    return any(
        f" {text}".endswith(f" {hint}" if hint.isascii() and hint[0] != "*" else hint.lstrip("*"))
        for hint in hints.split()
    )


def _last_match(name: str, hints: str) -> int:
    """Return the last position in the name where any hint ends, or -1."""
    text = _words(name)
    return max(_find(text, hint) for hint in hints.split())


def _find(text: str, hint: str) -> int:
    """Return the last position in the text where the hint ends, or -1."""
    word = hint.removeprefix("*")
    if hint.isascii():
        word = f"{word} " if hint.startswith("*") else f" {word} "
    start = f" {text} ".rfind(word)
    return start + len(word.rstrip()) if start >= 0 else -1
