"""Every word that hints at a column's role. `name_hints.py` matches names against them.

The lists cover English and some common words of German, French, Spanish, Chinese and Japanese.
"""

import re

# Words in Latin letters match whole; a leading * also matches the end of a compound.
# Chinese and Japanese words match anywhere.
CODE_ANYWHERE = """
id uuid guid *code cod *nummer sku zip plz postal fips codigo 番号 コード 编号 编码 代码 代号 邮编
"""
CODE_AT_THE_END = """
key cd no nr nbr num number *type typ class *klasse
category cat *kategorie group *gruppe segment cluster zone region district ward state county
store shop branch *filiale dept department product item artikel customer kunde user account
flight route line station channel status flag label grade tier origin brand model season saison
subject patient person employee member student family household firm company supplier vendor seller
rep agent driver team player hospital clinic site plant warehouse outlet location sector industry
herd farm material matnr article tienda magasin loja tipo 区分 種別 種類 类别 类型 店舗 门店
"""
WEEKDAY = "weekday dow wday dayofweek wochentag 曜日 星期"
# Each part of the calendar: its words, and the lowest and highest that its last value can be.
CALENDAR_PARTS = {
    "month mnth mth mon mo monat mois mes 月份": (11, 12),
    WEEKDAY: (4, 7),
    "week wk kw woche weekofyear": (48, 53),
    "day tag jour dia": (28, 31),
    "hour hr stunde heure hora": (20, 24),
    "quarter qtr quartal 季度": (4, 4),
}
YEAR = "year yr jahr annee ano anno decade 年度 年份"
CALENDAR = " ".join([*CALENDAR_PARTS, "dayofyear", YEAR])
MEASURE = """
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
TARGET_ITSELF = "target label y outcome response"
OUTCOME = """
churn churned exited attrition survived died default defaulted fraud converted conversion clicked
purchased subscribed cancelled canceled returned approved accepted won success late delayed
"""
RESULT = """
sales revenue *umsatz price *preis profit demand salary wage delay ventas ventes
売上 販売 価格 销量 销售 价格 charges rent total amount spend cost fare earnings units sold quantity
qty absatz *menge *betrag orders count cnt rating score yield duration value
"""
PLACE = "lat latitude lon long lng longitude coord easting northing"
TRAIT = "age alter edad sex gender male female race ethnicity 年齢 年龄 性別 性别"
MOMENT = "ts epoch unix unixtime created updated modified at"
WRITTEN_CODE = "version ver release firmware phone *telefon telephone tel mobile fax 電話 电话"
SPAN = "duration *dauer elapsed spent taken worked length lap pace wait hours minutes duree"
# English words that end as "townid" does.
NO_ID = r"(paid|[sl]aid|valid|humid|acid|hybrid|grid|solid|liquid|fluid|rapid|covid|lipid|oid)$"
DATE = "date *date datum *datum dt day ymd yyyymmdd datetime timestamp fecha 日付 日期 年月"
EXPOSURE = re.compile(
    r"(total |earned )?(expo|exposures?|expos)( (years|months|days|time|yrs))?|.*\bat risk"
    r"|(person|policy|patient|car|vehicle|life|member|insured) (years?|months|days|time)|pyears"
    r"|(years|months|days|time) (insured|exposed|covered|observed|in force)|jahreseinheiten"
)
# Spans of time or distance, and populations, in proportion to which events happen.
AT_RISK = """
duration *dauer years months weeks days hours time service holders policies population pop residents
inhabitants einwohner impressions impr reach sessions visits visitors miles mileage km
"""
# Counts of tries, each of which ends in an event or does not.
TRIALS = """
n total size trials attempts tries tested inspected checked sampled treated exposed enrolled sent
delivered shipped produced applicants applications candidates entrants entries pupils students
patients people participants respondents employees headcount customers users members voters
flights trips calls orders shipments deliveries bookings appointments loans accounts leads clicks
views units items games matches shots births anzahl gesamt 件数 人数
"""
EVENTS = """
events results conversions clicks leads purchases installs signups registrations
claims accidents crashes incidents injuries deaths fatalities cases infections opens opened
bounces bounced unsubscribes defects errors faults
failures complaints returns cancellations goals *schaden *falle
"""
# What is measured and not counted, though it may be written in whole numbers.
NOT_COUNTED = """
age year score rating rank grade level length width height depth weight area distance dist time
duration temp temperature speed pressure index
"""
AVERAGE = """
rate ratio share proportion pct percent percentage mean avg average per ctr cvr frequency severity
*quote mittelwert durchschnitt taux moyenne tasa promedio 率 平均
"""
# These can only be the size of the group that a row sums up. `CASES` may be an ordinary input too.
SURVEY_WEIGHT = re.compile(r"(survey|sampl(e|ing)|design|final) (weight|wt)s?|pweight|perwt|wgt")
GROUP_SIZE = re.compile(
    r"n|count|cnt|freq|frequency|(n|num|number of) .+|(sample|group) size|respondents"
)
CASES = """
n count cnt freq cases rows records obs observations size respondents responses customers users
visitors visits sessions impressions policies claims patients students employees headcount people
population trials attempts orders transactions loans reviews votes sent anzahl 件数 人数
"""
TAKINGS = "sales revenue turnover *umsatz fare amount subtotal spend bill ventas ventes 売上"
COMES_OF_TAKINGS = """
profit margin *gewinn tax taxes vat gst mwst *steuer tip tips gratuity commission cogs total gross
subtotal beneficio 利益 税
"""
REVENUE = "sales revenue revenues turnover takings *umsatz ventas ventes 売上"
PROFIT = "profit profits margin *gewinn beneficio 利益"
TRAFFIC = """
customers shoppers buyers guests visitors covers footfall traffic transactions tickets receipts
baskets orders *kunden clientes clients 客数
"""
TOTAL = "total gross *gesamt *summe 合計"
UNIT_OF_AMOUNT = "amount amt paid value count cnt usd eur gbp"
PLAIN_COUNT = ("count", "counts", "cnt")
PLAIN_ID = ("name", "id", "nom", "nombre", "名前")
PART_OF_A_NAME = re.compile(
    r"(first|last|given|family|middle|maiden|fore|sur|vor|nach|\b[fl]) ?name$|^(prenom|apellidos?)$"
)
# Dates in a person's life, whose weekday and month are a matter of chance.
LIFE_EVENT = (
    "birth born dob birthdate birthday hire hired hiredate hiring joined joining *geburtsdatum"
)
NEGATION = "no not non none never without false n nein nicht kein sin pas"
AFFIRMATION = "yes y true t ja oui si positive present"
CLASS = "class"
COORDINATES = ("x", "y", "z")
TRANSACTION = """
order invoice ticket transaction txn trans receipt booking reservation basket cart bill payment
shipment delivery session trip ride visit case incident document doc voucher po *auftrag *rechnung
*beleg bestellung commande facture pedido factura 注文 伝票 订单
"""
SHOPPER = "user viewer visitor listener reader player member customer client household kunde"
PERSON = f"""{SHOPPER}
employee emp staff personnel badge worker person salesperson cust patient student pupil
respondent participant donor subscriber guest passenger applicant candidate borrower policyholder
buyer shopper teacher doctor nurse cashier mitarbeiter kunden cliente empleado employe
paciente usuario 顧客 会員 社員 従業員 患者 客户 会员 员工 用户
"""
# A subject can be one that is taught, and a driver one of costs. Their codes are those of people.
PERSON_IF_CODED = "subject subj driver child individual"
OF_A_PERSON = """
salary pay wage wages gehalt gender sex birth dob birthdate hire hired
給与 工资 性別 性别
"""
PERSONS_ID = re.compile(
    r"^(?:id|name|code|cod)(?: of| de| del)? (?P<after>.+)"
    r"|(?P<before>.*?) ?(?:id|no|nr|num|number|nummer|key|code|ref|(?:full |last )?name|e ?mail"
    r"|番号|编号|名)$"
)
PERSONAL = re.compile(r"(full|last|family|sur) ?name|e ?mail( address)?|氏名|姓名")
PROFIT = "profit profits *gewinn margin earnings pnl benefice beneficio 利益 利润"
# Amounts that a business adds up.
FLOW = f"""
{PROFIT} sales revenue turnover *umsatz cost costs *kosten spend amount *betrag units quantity
"""
SEX = "sex gender geschlecht sexe sexo 性別 性别"
SOCIAL_GROUP = f"{SEX} race ethnicity ethnic"
MONEY = """
sales revenue *umsatz price *preis profit salary wage wages pay income cost *kosten fare fee amount
*betrag charges spend value rent total
"""
COUNT_OF = re.compile(r"^(n|num|number|no|nr|anzahl) [^\W\d]|\bper\b")
