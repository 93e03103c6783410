"""The words that exports use in headers and labels, across languages.

A pattern is a list of words in lower case without accents. `*` stands for any letters, `_` for an optional space.
"""

import re
import unicodedata
from functools import cached_property, lru_cache

_SPLIT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{3})|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])")
_LETTERS = str.maketrans(
    {"ø": "o", "æ": "ae", "ł": "l", "ı": "i", "%": " pct ", "°": " deg ", "−": "-", "–": "-"}
    | dict.fromkeys("€£$¥", " price ")
)
_REWRITES = [
    (r"\b[apwe] ?\+(?!\w)|(?<!\w)\+ ?[apw]\b", " import "),
    (r"\b[apwe] ?-(?![\w ])|\ba-(?= )|(?<![\w-])- ?a\b", " export "),
    (r"\b[rq][ic]?[+-](?!\w)|(?<!\w)[+-]r[ic]?\b|(?<![\d.])[3-9]\.(8|29|5|4)\.\d", " reactive "),
    (r"(?<![\d.])1\.8\.(\d)", r" import cumulative tariff \1 "),
    (r"(?<![\d.])2\.8\.(\d)", r" export cumulative tariff \1 "),
    (r"(?<![\d.])1\.(29|9|5|4)\.\d", " import "),
    (r"(?<![\d.])2\.(29|9|5|4)\.\d", " export "),
    (r"tariff 0 ", "total "),
    (r"\b(c|ct|p|kr|ore) ?/ ?k ?wh\b", " price "),
    (r"wh ?/ ?h\b", "w"),
    (r"[\W_]+", " "),
    (r"courbe de charge", "load"),
    (r"\b([km]) (?=w ?h?\b|va)", r"\1"),
    (r"\b([km]?w) h\b", r"\1h"),
    (r"(?<=[a-z])(?=[km]wh)|(?<=kwh)(?=[a-z])|(?<=[a-z])(?=[一-鿿])|(?<=[一-鿿])(?=[a-z])", " "),
]


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """`Zählerstand_kWh` gives `zahlerstand kwh`."""
    text = _SPLIT.sub(" ", unicodedata.normalize("NFKC", text))
    text = "".join(c for c in unicodedata.normalize("NFD", text.casefold()) if not unicodedata.combining(c))
    text = unicodedata.normalize("NFC", text).translate(_LETTERS)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text.strip()


class Words:
    """Matching uses sets and string searches: compiling this much as regular expressions would slow every start."""

    def __init__(self, listing: str) -> None:
        self._listing = listing

    @cached_property
    def _parts(self) -> tuple[frozenset[str], tuple[str, ...]]:
        whole, pieces = set(), []
        for word in self._listing.split():
            if word[0] >= "\u2e80":
                pieces.append(word)
            elif "*" in word or "_" in word:
                piece = f" {word} ".replace(" *", "").replace("* ", "")
                pieces += {piece.replace("_", " "), piece.replace("_", "")}
            else:
                whole.add(word)
        return frozenset(whole), tuple(pieces)

    def __call__(self, words: str) -> bool:
        whole, pieces = self._parts
        padded = f" {words} "
        return not whole.isdisjoint(words.split()) or any(map(padded.__contains__, pieces))


# Who. Best first: a point of supply outlasts its meters, and a customer may have several.
METER = [
    Words(
        "cups pod ean prm pdl nmi mpan* mprn mpxn esi_id esiid icp cpe ppe gsrn lcl_id *zahlpunkt* *zaehlpunkt* "
        "messpunkt* messlokation* marktlokation* malo melo metering_point* meter_point* measuring_point* "
        "service_point* usage_point* supply_point* connection_point* malepunkt* maalepunkt* matpunkt* "
        "anlaggning* kayttopaik* mittauspiste* aansluiting* point_de_livraison meresi_pont* "
        "fogyasztasi_hely* odberne_mist* odberne_miest* odberneho_mist* 计量点 测量点"
    ),
    Words(
        "meter meters meter_id meter_no meter_number meter_nr meter_serial* smart_meter* msn serial* zahler zaehler "
        "zahlern* zaehlern* zahlerid compteur* contador* contatore medidor* matricola meternummer maler "
        "malernummer matare licznik* mittari elektromer* mero meroora* gyariszam gyari_szam "
        "счетчик* 电表 表号 电能表 表计"
    ),
    Words(
        "customer* consumer* client* cliente* account* household* house home building* site* premise* user* "
        "kunde* klant* haushalt* foyer hogar utente contract* contrat* vertrag* installation* device* sensor* "
        "entity* dwelling* facility cons_no cust* data_id ugyfel* zakazni* "
        "абонент* 户号 用户 客户 고객 계기"
    ),
    Words("id identifi* name nummer number no nr code codigo codice key azonosito cislo 编号 名称"),
]
NOT_METER = Words(
    "*type *typ tipo status group class count version row index unnamed reading* read record tariff* channel register "
    "model size capacity address adresse postcode postal zip period interval file batch source 类型 类别 地址 序号"
)
ROW_NUMBER = Words("index unnamed row rowid rownum 序号")

# When
TIME = Words(
    "time* *time date* *date *datum day stamp ts dt tstp epoch unix* utc period* interval* hour* zeit* *zeit tag "
    "horodat* heure* jour fecha* hora* dia data giorno ora tijd* *tijd dag dato tid tidspunkt tidpunkt aika* czas "
    "godzina cas ido idopont* idobelyeg* idoszak nap дата время 时间 日期 时刻"
)
PERIOD = Words(
    "hour hours hr he hh h period* interval* slot sp half_hour* stunde* uhrzeit viertelstunde heure hora ora periodo "
    "quarto quarter qh kwartier ptu position zeit tijd tid uur time timme tunti godzina hodina perioda ctvrthodina час "
    "小时 时 时段 时刻 时间 時刻 時間 시간"
)
YEAR = Words("year yr jahr annee ano anno jaar ar rok ev vuosi год 年 年份")
MONTH = Words("month monat mois mes mese maand maned manad miesiac mesic honap месяц 月 月份")
DAY = Words("day tag jour dia giorno dag dzien den nap день 日")
MINUTE = Words("minute minutes min minuto minuut minut 分 分钟")
START = Words(
    "start* *start begin* from von ab debut inicio inicial desde inizio dalle van vanaf fra fran od alku* "
    "kezd* zacat* pocat* начало 开始 起始"
)
END = Words(
    "end ends ending ended end_time end_date *ende until to till he bis fin final fim fine hasta ate alle tot eind* "
    "til slut* loppu* koniec konec konci vege veg конец окончан* 结束 截止"
)
BOOKKEEPING = Words(
    "creat* revis* updat* modifi* insert* loaded load_date ingest* receiv* processed exported imported publi* "
    "install* billing bill erstellt geandert 更新 创建 入库"
)
LOCAL = Words("local* lokal* ortszeit cet cest 本地")
UTC = Words("utc gmt zulu")

# What
UNITS = {
    "kwh": Words("kwh kilowatt_hour* kilowattstund* квт_ч 千瓦时 度"),
    "mwh": Words("mwh megawatt_hour* мвт_ч 兆瓦时"),
    "wh": Words("wh watt_hour* wattstund* вт_ч 瓦时"),
    "kw": Words("kw kilowatt* квт 千瓦"),
    "mw": Words("mw megawatt* мвт 兆瓦"),
    "w": Words("w watt watts вт 瓦"),
}
UNIT = Words(
    "unit units uom einheit *einheit unite unidad* unita eenheid enhet enhed yksikko jednostka "
    "jednotka *egyseg единица 单位"
)
VALUE = Words(
    "value* val reading* read quantity qty volume* volum energy* energi* electricity elec load usage used power "
    "demand measurement *wert *werte menge lastgang leistung *leistung valeur puissance valor* potencia lectura "
    "leitura valore potenza lettura waarde vermogen verdi varde maengde mangde maara wartosc hodnota effekt ertek "
    "mennyiseg teljesitmeny vykon mnozstvi значение мощность 电量 负荷 功率 数值 读数 电能"
)
POWER = Words(
    "power demand leistung *leistung puissance potencia potenza vermogen effekt teljesitmeny vykon мощность 功率 负荷"
)
IMPORT = Words(
    "import* consum* consom* conso cons usage used use offtake delivered forward withdraw* purchase* from_grid "
    "*verbrauch* *bezug* bezogen soutir* prelev* preliev* afname *verbruik* levering geleverd forbru* *forbruk* "
    "*forbrug* uttag kulutus pobor* pobran* zuzycie odber* spotreb* vetelez* fogyasztas* entrante ae ai "
    "general_supply потреблен* расход 用电 正向 kwh_imp imp_kwh"
)
EXPORT = Words(
    "export* inject* feed_in fed_in received returned return reverse surplus sold to_grid *einspeis* eingespeist "
    "*rucklieferung uberschuss* vertid* excedent* inyec* injec* saliente as_kwh as_kw immess* immission* teruglever* "
    "teruggelever* eksport* inmat* oddan* dodavk* myynti "
    "betapl* visszatapl* pretok* kwh_rec rec_kwh kwh_exp exp_kwh отдача 反向 上网"
)
GENERATION = Words(
    "generat* produc* prod solar pv *erzeugung* erzeugt produk* produz* prodott* generac* generad* gerac* opwek* "
    "tuotanto vyrob* termeles* генерация 发电 光伏"
)
NET = Words("net netto neto nette saldo 净")
TOTAL = Words(
    "total* *total sum *summe gesamt* insgesamt somme suma soma somma summa totaal razem ogolem celkem celkov* soucet "
    "spolu ossz* yhteensa i_alt toplam итого всего 合计 小计 合計 总"
)
TARIFF = Words(
    "tarif* rate peak off_peak on_peak mid_peak shoulder day night low high normal controlled ht nt hp hc hochtarif "
    "niedertarif tag nacht dag dal piek jour nuit pleine* creuse* punta llano valle ponta cheia* vazio fascia phase "
    "fase t_1 t_2 t_3 t_4 f_1 f_2 f_3 p_1 p_2 p_3 p_4 p_5 p_6 l_1 l_2 l_3 峰 谷 平 尖"
)
REGISTER = Words(
    "cumul* kumul* accumul* acumul* zahlerstand* zaehlerstand* meterstand* stand index register_read* odometer "
    "totalizer malerstand matarstallning meroallas* stav_elektromeru показани* 示数 示值 累计 表码 止度"
)
CHANNEL = Words(
    "channel* register* direction* flow obis* suffix tarif* rate_type kanal richtung *richtung sens canal verso "
    "richting kierunek irany smer measurement_quantity 通道 方向 费率"
)
CATEGORY = Words("*type *typ tipo category categorie* description grandeur magnitud* commodity fuel 类型 类别")
# Measured, but not active electrical energy.
OTHER_QUANTITY = Words(
    "reactiv* reaktiv* reattiv* reativ* *blind* bierna induct* induk* indut* capacit* kapazit* apparent* schein* kvarh "
    "varh mvarh kvar var kvah vah kva volt* spannung frequen* hz pf cos gas gaz erdgas m_3 therm therms ccf mj gj kj "
    "btu *temperat* deg humid* irradi* pressure cost* price* fee *kosten *preis* *betrag prix cout montant precio* "
    "coste importe prezzo preco custo prijs bedrag pris* hinta cena eur euro gbp usd aud chf sek nok dkk cny pence "
    "cent cents pct percent* co_2 carbon emission* auto_cons* self_consum* eigenverbrauch* eigendeckung battery "
    "batterie soc meddo* jalov* homerseklet* teplot* lampotila feszultseg napeti koltseg* naklad* koszt* huf czk pln "
    "无功 电压 电流 因数 温度 湿度 电费 电价 金额"
)
# The same, unless a unit of energy or power stands beside it.
MAYBE_OTHER = Words(
    "v va tension* current amp amps ampere* intensi* factor water wasser eau agua acqua temp wind* charge charges"
)
# About a reading, not a reading.
REMARK = Words(
    "status statusz statut estado stato state_class qualit* calidad flag* valid validity validation validatie* "
    "method* metodo "
    "indice code count number duration length dauer pas multiplier version max maxim* min minim* std median forecast* "
    "prognos* predict* weekday week year month holiday latitude longitude lat lon postcode zip contracted souscrite "
    "is has indicator kwp id annual yearly installed 状态 质量 倍率 最大 最小 容量"
)
FILLER = Words(
    "active activa attiva ativa actief wirk* interval* actual estimat* real* measured metered read valid* substitut* "
    "final provisional geschatzt gemessen brut mesur* electric* of de del la the per hh half hour hourly quarter min "
    "general supply gross data grid netz cinn* hatasos "
    "a e s r i pa 有功 实际"
)
ELECTRICITY = Words("electr* elektr* eletr* elettr* elec el *strom stroom prad sahko villamos* aram электр* 电")
OTHER_COMMODITY = Words(
    "gas gaz gass erdgas aardgas plyn foldgaz kaasu water *wasser eau agua acqua vand vann vatten vesi voda woda viz "
    "steam *warme fjernvarme fjarrvarme district_heat* газ вода 燃气 天然气 水"
)
BLANK = frozenset({
    "", "no data", "null", "na", "n/a", "#n/a", "n.a.", "n.a", "nan", "-nan", "none", "nil", "nat", "<na>", "missing",
    "n/d", "n.d.", "nd", "k.a.", "n.v.", "空", "无", "-", "--", "---", "–", "—", "?", ".", "\\n",
})  # fmt: skip
