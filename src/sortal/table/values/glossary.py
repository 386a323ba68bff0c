"""The English for the foreign words and abbreviations that head keys, codes and a log's columns."""

import re
from functools import lru_cache

from sortal.table.values.names import unaccented, words

_WORDS = {
    "number": "nr nbr nummer numero nro numer 番号 编号 号码 번호 номер",
    "code": "codigo codice kod kode コード 代码 编码 코드 код",
    "id": "identifiant identificador kennung",
    "type": "typ tipo soort 区分 类型 тип",
    "name": "nom nome nombre naam namn navn 姓名 氏名 名前 이름 성명",
    "first name": "fname vorname prenom voornaam imie fornamn fornavn имя отчество",
    "last name": "lname nachname familienname achternaam tussenvoegsel apellido apellidos "
    "sobrenome cognome nazwisko efternamn etternavn soyad soyadi фамилия 姓",
    "full name": "фио フリガナ ふりがな",
    "family": "famille",
    "full": "complet completo",
    "customer": "kunde kunden klant klanten cliente klient klienta kund 顧客 客户 고객 клиента",
    "member": "mitglied mitglieds membre adherent socio 会員 会员 회원",
    "account": "acct konto compte rekening",
    "order": "commande pedido ordine 注文 订单 주문 заказ заказа",
    "order number": "vbeln",  # this and other fields are SAP's
    "customer number": "kunnr",
    "order date": "besteldatum 注文日 購入日 下单时间 주문일",
    "date": "дата 日付 日期 날짜",
    "product": "matnr товар 商品 商品名",
    "quantity": "kwmeng fkimg количество 数量 수량",
    "unit price": "stukprijs цена 単価 单价 단가",
    "line total": "regeltotaal netwr",
    "amount": "сумма 金額 金额 금액",
    "house": "haus huis",
    "zip": "postleitzahl cep pincode postnummer postnr 郵便番号 邮编 우편번호",
    "password": "passwd passwort kennwort senha contrasena wachtwoord пароль",
    "store": "magasin loja tienda negozio winkel 店舗",
    "branch": "brnch filiale filial sucursal agence agencia",
    "department": "dept departement departamento abteilung",
    "group": "grp gruppe groupe grupo gruppo groep",
    "category": "kategorie categorie categoria",
    "channel": "kanal canal canale",
    "country": "pays pais paese",
    "status": "statut estado stato статус ステータス 상태",
    "gender": "geschlecht sexe sexo sesso geslacht 性別 性别 성별 пол",
}
_ENGLISH = {unaccented(word): own for own, others in _WORDS.items() for word in others.split()}
_ENDINGS = "nummer|nr|gruppe|groep|naam|番号|编号|번호|コード|代码|区分"
_COMPOUND = re.compile(rf"(\w{{2,}}?)({unaccented(_ENDINGS)})")
_LINKS = frozenset({"de", "du", "del", "do", "da", "di", "d", "la"})
_HEADS = ("code", "id", "type", "number", "name")  # which other languages put first


@lru_cache(maxsize=1 << 14)
def in_english(name: str) -> str:
    """Return a name's words in English order: `N° de client` and `Kundennr.` are both
    "customer number"."""
    name = re.sub(r"(?<=\w) ?#$", " number", re.sub(r"(?i)\bn[°º]", "numero ", name))
    name = re.sub(r"(?i)(?<=\w)[ _]co?d$", " code", name)  # alone or in front, it is something else
    parts = [part for word in words(unaccented(name)) for part in _parts(word)]
    english = [_ENGLISH.get(part, part) for part in parts if part not in _LINKS]
    # "Numero de compras" and "nombre de commandes" are counts, so what follows must be known.
    is_known = english[-1:] in ([own] for own in (*_WORDS, "client", "postal"))
    if english and english[0] in _HEADS and (is_known or _ENGLISH.get(parts[0]) == "code"):
        english.append(english.pop(0))
    return " ".join(english)


def _parts(word: str) -> tuple[str, ...]:
    found = None if word in _ENGLISH else _COMPOUND.fullmatch(word)
    return found.groups() if found else (word,)
