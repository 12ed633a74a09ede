"""The edge values and the forms that random expressions are made of. <sort> stands for a part."""


def split(text: str) -> list[str]:
    """Return the items of a text that has two spaces or a line's end between them."""
    return [item.strip() for line in text.splitlines() for item in line.split("  ") if item.strip()]


TIMES = split("""
    '1970-01-01 00:00:00'  '1969-12-31 23:59:59.999999'  '2024-02-29 12:34:56.789'
    '2026-03-29 02:30:00'  '2026-10-25 02:30:00'  '2026-03-08 02:30:00'  '2026-11-01 01:30:00'
    '2026-12-31 23:59:59.5'  '2027-01-01 00:00:00'  '2026-01-31 13:00:00'  '1900-03-01 00:00:01'
    '1582-10-10 06:00:00'  '0001-01-03 00:00:00'  '9999-12-29 23:59:59'
""")

COLUMNS: dict[str, tuple[str, list[str]]] = {
    "b": ("BOOLEAN", ["true", "false"]),
    "y": ("TINYINT", split("0  1  -1  2  7  127  -128")),
    "h": ("SMALLINT", split("0  1  -1  10  255  32767  -32768")),
    "i": ("INT", split("0  1  -1  2  3  -7  12  100  46341  2147483647  -2147483648")),
    "n": ("INT", split("0  1  2  3  5  -1  -2  -4  20")),
    "l": ("BIGINT", split("""0  1  -1  5  -15  1767225600  1767225600123  9007199254740993
        4294967296  9223372036854775807  -9223372036854775808""")),
    "f": ("FLOAT", split("""'0'  '-0.0'  '1.5'  '0.1'  '-2.5'  '16777216'  '3.4e38'  'NaN'
        'Infinity'""")),
    "d": ("DOUBLE", split("""'0'  '-0.0'  '1'  '0.1'  '2.5'  '-3.5'  '1.005'  '1234567.891'  '1e-4'
        '1e7'  '2147483648.5'  '9.3e18'  '1e308'  'NaN'  'Infinity'  '-Infinity'""")),
    "p": ("DECIMAL(10,2)", split("""0  1  -1  0.01  0.5  2.5  -2.55  12.35  99999999.99
        -99999999.99""")),
    "q": ("DECIMAL(38,18)", split("""0  1  -3  0.000000000000000001  0.333333333333333333  -1.5
        12345678901234567890.123456789012345678  99999999999999999999.999999999999999999""")),
    "w": ("DECIMAL(38,0)", split(f"0  7  -10  9223372036854775808  {'9' * 38}  -{'9' * 38}")),
    "s": ("STRING", split(r"""''  ' '  'a'  'Abc'  ' a b '  'a,b,,c'  'aaa'  'ÀÉîõ'  'Straße'
        '東京'  'x😀y'  'ΟΔΟΣ'  'İi'  'a%_b'  'a\\b'  'ab\n'  'a\tb'  'ada@example.com'  '007'
        'A1-b2'  'true'  'aGk='  '6869'  'o\'neil mc-x'""")),
    "u": ("STRING", split(r"""'0'  '1'  '-1'  '+5'  ' 12 '  '007'  '1.5'  '-0.005'  '.5'  '5.'
        '1e3'  '1E-2'  '128'  '2147483648'  '9223372036854775808'  '1,000'  '0x1F'  '1d'  '1.5f'
        'NaN'  'inf'  '-Infinity'  ''  '-'  'yes'  'N'  '\t3\n'  '99999999.995'  '1e400'  '１'""")),  # noqa: RUF001
    "v": ("STRING", split("""'2026-03-01'  '2026-3-1'  '2026-03'  '2026'  ' 2026-03-01 '
        '2026-02-30'  '2026-03-01 14:30:15'  '2026-03-01T14:30:15.123456789Z'
        '2026-03-01T14:30:15+05:30'  '2026-03-01 14:30'  '2026-03-01 14'  '2026-03-01T'
        '2026-03-01 24:00:00'  '20260301'  '2026-03-29 02:30:00'
        '2026-03-01 14:30:15 America/New_York'  '2026-03-01 1:2:3.4'  '2026-03-01 14:30:15 UTC+1'
        '01/03/2026'  '1/3/26'  '31.12.2026 23:59'  'Mar 1, 2026'  '01-MAR-2026'
        '2026-03-01 2:30 PM'  '2026-03-01T14:30:15.123+0100'  '2026-03-01 x'  ''""")),
    "j": ("STRING", split(r"""'{"a":1,"b":"x"}'  '{"a":"1","b":2}'  '{"a":1.5,"b":null}'  '{"A":1}'
        '{"a":[1,2,null],"b":{"c":"é\\n"}}'  '{"a":{"b":[{"c":1e2}]}}'  '{"a":true,"b":[]}'  '{}'
        '[1,2]'  '[{"a":1},{"a":2}]'  '[]'  '{"a":1'  ''  'null'  '7'  '"x"'  '{"a":1,"a":2}'
        '{"a":99999999999,"b":"2026-03-01"}'  ' {"a" : -0.10 , "b c" : 1} '  '{"a":1} x'
        '{"a":"","b":"2026-03-01T14:30:15Z"}'  '{"a":"NaN"}'""")),
    "x": ("BINARY", split("X''  X'61'  X'00'  X'C3A9'  X'FF80'  'some longer bytes'")),
    "dt": ("DATE", [time[:11] + "'" for time in TIMES]),
    "ts": ("TIMESTAMP", TIMES),
    "nt": ("TIMESTAMP_NTZ", TIMES),
    "ai": ("ARRAY<INT>", split("array()  array(1)  array(3, NULL, 1)  array(2, 2, -1, 0)")),
    "at": ("ARRAY<STRING>", split("array()  array('a')  array('', NULL, 'Abc')  array('1', 'é')")),
    "m": ("MAP<STRING,INT>", split("map('a', 1)  map('a', NULL, 'Abc', 2)  map('', 0, 'k', 7)")),
    "r": ("STRUCT<k: INT, t: STRING>", split("struct(1, 'a')  struct(NULL, '')  struct(-5, NULL)")),
}  # fmt: skip

LEAVES: dict[str, list[str]] = {
    "bool": split("b  b  b  true  false  NULL"),
    "int": split("y  h  i  i  n  n  l  l  r.k  0  1  2  -3  10  3000000000  5Y  NULL"),
    "small": split("n  n  n  0  1  2  3  -1  -2"),
    "real": split("f  d  d  d  0.5D  1e3  2F"),
    "decimal": split("p  p  p  q  q  w  1.5  0.10  -0.001  100BD"),
    "text": split("s  s  s  s  s  u  v  r.t  'a'  ''  ','  'b'  'é'  NULL"),
    "date": split("dt  dt  dt  v  DATE '2026-03-01'"),
    "time": split("ts  ts  ts  nt  nt  dt  v  TIMESTAMP '2026-03-01 14:30:15'"),
    "bytes": split("x  x  s  X'6162'"),
    "array": split("ai  at"),
    "nested": split("m  r  ai  at"),
    "number": split("<int>  <int>  <real>  <decimal>  <decimal>"),
    "compare": split("=  <>  <  <=  >  >=  <=>  ==  !="),
    "type": split("""BOOLEAN  TINYINT  SMALLINT  INT  BIGINT  FLOAT  DOUBLE  DECIMAL(10,2)  DECIMAL
        DECIMAL(38,10)  DECIMAL(3,3)  STRING  BINARY  DATE  TIMESTAMP  TIMESTAMP_NTZ"""),
    "digits": split("0  1  2  5  -1  -3  20"),
    "like": split(r"""'a%'  '%b%'  '_'  '%'  ''  'a\\%\\_b'  '__'  '%a'  'A%C'  'x_y'  '%ß_'
        'ab_'"""),
    "regex": split(r"""'(a)'  '^(a+)'  '(b)$'  '(\\d+)'  '(\\w+)@(\\w+)'  '([^,]*)'  '(\\s+)'  '(.)'
        '(?i)(abc|é)'  '([a-c&&[^b]])'  '(\\p{L}+)'  '(a|ab)(c)?'  '(\\W)'  '(a*?)'
        '([,.-])'  '(\\p{Upper})'  '^(.*)$'  '(x?)'  '(\\S{2,})'"""),
    "pattern": split("""'yyyy-MM-dd'  'yyyy-MM-dd HH:mm:ss'  'dd/MM/yyyy'  'd/M/yy'  'yyyyMMdd'
        'dd.MM.yyyy HH:mm'  'MMM d, yyyy'  'dd-MMM-yyyy'  'yyyy-MM-dd h:mm a'  'yyyy-MM'  'yyyy'
        "yyyy-MM-dd'T'HH:mm:ssXXX"  "yyyy-MM-dd'T'HH:mm:ss.SSSZ"  'yyyy-MM-dd[ HH:mm[:ss]]'
        "yyyy-MM-dd'T'HH:mm:ss.SSSSSSSSSX"  'yyyy-M-d H:m:s.S'"""),
    "printed": split("<pattern>  <pattern>  'EEE EEEE MMMM'  'D QQ k K'  'SSSSSS x xxx'"),
    "zone": split("'UTC'  'Europe/Berlin'  'America/New_York'  '+05:30'  'PST'  'Asia/Kathmandu'"),
    "unit": split("YEAR  QUARTER  MONTH  WEEK  DAY  HOUR  MINUTE  SECOND  MILLISECOND"),
    "field": split("YEAR  YEAROFWEEK  QUARTER  MONTH  WEEK  DAY  DOW  DOW_ISO  DOY  HOUR  SECOND"),
    "interval": split("""INTERVAL 1 DAY  INTERVAL 1 MONTH  INTERVAL '2' YEAR  INTERVAL 90 MINUTES
        INTERVAL 1 DAY 1 HOUR  INTERVAL -2 WEEKS  INTERVAL '24 hours'"""),
    "path": split("""'$.a'  '$.b'  '$.a[0]'  '$.a[2]'  '$.b.c'  '$.a.b[0].c'  '$[1]'  '$[0].a'  '$'
        "$['b c']" """),
    "schema": split("""'a INT, b STRING'  'a STRING'  'a DOUBLE, b DATE'  'a BIGINT, b TIMESTAMP'
        'a ARRAY<INT>, b STRUCT<c: STRING>'  'a DECIMAL(5,1)'  'a BOOLEAN'  'ARRAY<INT>'
        'ARRAY<STRUCT<a: INT>>'  'MAP<STRING,STRING>'  'MAP<STRING,INT>'  'a FLOAT, b TINYINT'"""),
}  # fmt: skip


def choices(sort: str) -> list[str]:
    """Return the forms that give a value of whatever sort they take."""
    return split(f"""
        coalesce(<{sort}>, <{sort}>)  if(<bool>, <{sort}>, <{sort}>)  nullif(<{sort}>, <{sort}>)
        CASE WHEN <bool> THEN <{sort}> WHEN <bool> THEN <{sort}> END
        nvl2(<any>, <{sort}>, <{sort}>)  CASE <small> WHEN 1 THEN <{sort}> ELSE <{sort}> END
        greatest(<{sort}>, <{sort}>)
    """)


FORMS: dict[str, list[str]] = {
    "bool": choices("bool") + split("""
        (<number> <compare> <number>)  (<number> <compare> <number>)  (<text> <compare> <text>)
        (<time> <compare> <time>)  (u <compare> <number>)  (<any> <compare> <any>)  (NOT <bool>)
        (<array> <compare> <array>)  (<bool> AND <bool>)  (<bool> OR <bool> AND NOT <bool>)
        (<any> IS NULL)  (<any> IS NOT NULL)  (<bool> IS NOT TRUE)
        (<int> IS DISTINCT FROM <number>)  (<number> IN (<number>, <number>))
        (<int> NOT IN (1, 2, NULL))  (<text> IN ('a', 'Abc', ''))
        (<number> BETWEEN <number> AND <number>)  (<date> NOT BETWEEN <date> AND <time>)
        (<text> LIKE <like>)  (<text> NOT ILIKE <like>)  (<text> LIKE ANY (<like>, <like>))
        (<text> NOT LIKE ALL (<like>, <like>))  (<text> LIKE s)  (<text> RLIKE <regex>)
        isnan(<real>)  (v RLIKE r'\\b0\\d\\b')  contains(<text>, <text>)  startswith(<text>, <text>)
        endswith(<text>, <text>)  array_contains(ai, <int>)  array_contains(at, <text>)
        CAST(u AS BOOLEAN)  boolean(<number>)
    """),
    "int": choices("int") + split("""
        (<int> + <int>)  (<int> - <int>)  (<int> * <int>)  (<int> % <int>)  (<int> DIV <int>)
        (<decimal> DIV <decimal>)  (- <int>)  (~ <int>)  (<int> & <int>)  (<int> | <int> ^ <int>)
        (<int> + <small> * <small> - <int>)  (u + <int>)  abs(<int>)  pmod(<int>, <int>)
        round(<int>, <digits>)  bround(<int>, <digits>)  floor(<real>)  ceil(<number>)
        try_add(<int>, <int>)  try_multiply(<int>, <int>)  try_subtract(<int>, u)
        try_mod(<int>, <int>)  CAST(<number> AS INT)  CAST(u AS BIGINT)  TRY_CAST(u AS TINYINT)
        <time>::BIGINT  length(<text>)  octet_length(<text>)  length(<bytes>)  instr(<text>, <text>)
        ascii(<text>)  locate(<text>, <text>, <small>)  position('a' IN <text>)  crc32(<bytes>)
        hash(<any>, <any>)  xxhash64(<any>)  size(<nested>)  ai[<small>]  element_at(ai, <small>)
        get(ai, <small>)  try_element_at(ai, <small>)  m[<text>]  element_at(m, <text>)
        year(<date>)  month(<time>)  day(<date>)  quarter(<date>)  weekofyear(<date>)
        dayofweek(<date>)  dayofyear(<date>)  weekday(<date>)  hour(<time>)  minute(<time>)
        second(<time>)  extract(<field> FROM <time>)  datediff(<date>, <date>)
        timestampdiff(<unit>, <time>, <time>)  unix_timestamp(<time>)  unix_timestamp(v, <pattern>)
        unix_seconds(ts)  unix_millis(ts)  unix_micros(ts)  unix_date(dt)
    """),
    "real": choices("real") + split("""
        (<real> + <number>)  (<number> - <real>)  (<real> * <number>)  (<number> / <real>)
        (<int> / <int>)  (<real> % <real>)  (u * <real>)  (- <real>)  abs(<real>)  sqrt(<number>)
        sign(<number>)  round(<real>, <digits>)  bround(<real>, <digits>)  pmod(<real>, <real>)
        try_divide(<number>, <number>)  CAST(u AS DOUBLE)  CAST(u AS FLOAT)  double(<decimal>)
        float(<number>)  least(<number>, <real>)  CAST(ts AS DOUBLE)
    """),
    "decimal": choices("decimal") + split("""
        (<decimal> + <decimal>)  (<decimal> - <int>)  (<decimal> * <decimal>)  (<int> * <decimal>)
        (<decimal> / <decimal>)  (<decimal> / <int>)  (<int> / <decimal>)  (<decimal> % <decimal>)
        (- <decimal>)  abs(<decimal>)  round(<decimal>, <digits>)  bround(<decimal>, <digits>)
        round(<decimal>)  floor(<decimal>)  ceil(<decimal>)  pmod(<decimal>, <int>)
        try_add(<decimal>, <decimal>)  coalesce(<decimal>, <int>)  CAST(<number> AS DECIMAL(12,2))
        CAST(u AS DECIMAL(10,2))  TRY_CAST(<real> AS DECIMAL(38,10))
    """),
    "text": choices("text") + split("""
        upper(<text>)  lower(<text>)  initcap(<text>)  trim(<text>)  ltrim(<text>)  rtrim(<text>)
        trim(LEADING <text> FROM <text>)  btrim(<text>, <text>)  substring(<text>, <small>)
        substring(<text>, <int>, <int>)  substr(<text> FROM <small> FOR <small>)  reverse(<text>)
        left(<text>, <small>)  right(<text>, <small>)  substring_index(<text>, <text>, <small>)
        split_part(<text>, <text>, <small>)  concat(<text>, <any>)  (<text> || <text> || <int>)
        concat_ws(<text>, <text>, at, <int>)  replace(<text>, <text>, <text>)  replace(<text>, 'a')
        translate(<text>, 'abé,', 'X京')  lpad(<text>, <small>, <text>)  rpad(<text>, <small>)
        repeat(<text>, <small>)  chr(<int>)  mask(s)  mask(s, '*', NULL, '#', '-')  at[<small>]
        regexp_extract(<text>, <regex>)  regexp_extract(<text>, <regex>, 0)
        regexp_substr(<text>, <regex>)  regexp_replace(<text>, <regex>, '[$1]')
        regexp_replace(<text>, <regex>, '')  md5(<bytes>)  sha1(<bytes>)  sha2(<bytes>, 256)
        sha2(<text>, 512)  base64(<bytes>)  hex(<int>)  hex(<bytes>)  base64(repeat(s, 20))
        decode(<bytes>, 'UTF-8')  CAST(<any> AS STRING)  array_join(at, <text>)
        date_format(<time>, <printed>)  from_unixtime(<int>)  from_unixtime(<int>, <printed>)
        get_json_object(j, <path>)  get_json_object(j, <path>)  to_json(<nested>)
        to_json(named_struct('v', <any>))
    """),
    "date": choices("date") + split("""
        date_add(<date>, <small>)  date_sub(<date>, <int>)  (dt + <small>)  (dt - <interval>)
        add_months(<date>, <small>)  last_day(<date>)  trunc(<date>, '<unit>')  to_date(v)
        to_date(v, <pattern>)  try_to_date(v, <pattern>)  to_date(<time>)  CAST(<time> AS DATE)
        make_date(2024 + <small>, <small>, 26 + <small>)  date_from_unix_date(<int>)
    """),
    "time": choices("time") + split("""
        (ts + <interval>)  (nt - <interval>)  timestampadd(<unit>, <small>, <time>)
        date_trunc('<unit>', <time>)  to_timestamp(v)  to_timestamp(v, <pattern>)
        to_timestamp_ntz(v)  try_to_timestamp(v, <pattern>)  to_timestamp_ntz(v, <pattern>)
        CAST(<time> AS TIMESTAMP)  to_timestamp(date_format(ts, 'yyyy-MM-dd HH:mm:ss'), <pattern>)
        CAST(<time> AS TIMESTAMP_NTZ)  from_utc_timestamp(<time>, <zone>)
        to_utc_timestamp(<time>, <zone>)  timestamp(<number>)
        convert_timezone(<zone>, <zone>, <time>)  timestamp_seconds(<number>)
        timestamp_millis(<int>)  timestamp_micros(<int>)
    """),
    "bytes": split("""
        unbase64(<text>)  unhex(<text>)  encode(<text>, 'UTF-8')  CAST(<text> AS BINARY)
        substring(<bytes>, <small>, <small>)  concat(x, <bytes>)  coalesce(x, <bytes>)
    """),
    "array": split("""
        array(<number>, <number>)  array(<text>, <text>)  split(<text>, <regex>)
        split(<text>, ',', <small>)  split(<text>, '')  regexp_extract_all(<text>, <regex>)
        concat(<array>, <array>)  map_keys(m)  map_values(m)  CAST(at AS ARRAY<INT>)
        coalesce(ai, array(<int>))  array(r, r).k
    """),
    "nested": split("""
        struct(<any>, <any> AS z)  named_struct('a', <any>)  struct(r.*)  map(<text>, <any>)
        map('a', <int>, <text>, <number>)  map_from_entries(array(r))  from_json(j, <schema>)
        from_json(j, <schema>)  from_json(j, <schema>)  CAST(r AS STRUCT<a: STRING, b: DOUBLE>)
    """),
    "cast": split("CAST(<any> AS <type>)  TRY_CAST(<any> AS <type>)") * 10,
}  # fmt: skip
LEAVES["cast"] = list(COLUMNS)
