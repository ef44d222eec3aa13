// The files that Confluent's registry knows by itself, so that a stored schema imports them with no reference.
// protobufjs carries the rest of `google/protobuf`.

/** Numbers the members in their order. One with a number of its own sets the count from there. */
function numbered(members: string, first: number): string {
  let next = first;
  const lines = members.split(',').map((member) => {
    const [declaration, number = next] = member.split('=');
    next = Number(number) + 1;
    return `${declaration} = ${number};`;
  });
  return lines.join('');
}

const message = (name: string, fields: string, rest = '') =>
  `message ${name} { ${numbered(fields, 1)} ${rest} }`;
const oneof = (name: string, fields: string) => `oneof ${name} { ${numbered(fields, 1)} }`;
const enumOf = (name: string, values: string) =>
  `enum ${name} { ${numbered(values.split(/\s+/).join(), 0)} }`;
const all = (type: string, names: string) => names.replace(/\w+/g, `${type} $&`);
const google = (file: string) => `import "google/protobuf/${file}.proto";`;

const OPTIONS = 'repeated Option options';
const ORIGIN = 'SourceContext source_context';
const FIELD_KINDS = `UNKNOWN DOUBLE FLOAT INT64 UINT64 INT32 FIXED64 FIXED32 BOOL STRING GROUP MESSAGE BYTES UINT32
  ENUM SFIXED32 SFIXED64 SINT32 SINT64`;

const DECLARATIONS: Record<string, string[]> = {
  'confluent/meta': [
    message(
      'Meta',
      'string doc, repeated string tags = 3, repeated Rule rules',
      'map<string, string> params = 2;',
    ),
    message('Rule', all('string', 'name, doc, expr, sql')),
  ],
  'confluent/type/decimal': [message('Decimal', 'bytes value, uint32 precision, int32 scale')],
  'confluent/type/variant': [message('Variant', 'bytes metadata, bytes value')],
  'google/type/calendar_period': [
    enumOf('CalendarPeriod', 'CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR'),
  ],
  'google/type/color': [
    google('wrappers'),
    message('Color', `${all('float', 'red, green, blue')}, google.protobuf.FloatValue alpha`),
  ],
  'google/type/date': [message('Date', all('int32', 'year, month, day'))],
  'google/type/datetime': [
    google('duration'),
    message(
      'DateTime',
      all('int32', 'year, month, day, hours, minutes, seconds, nanos'),
      oneof('time_offset', 'google.protobuf.Duration utc_offset = 8, TimeZone time_zone'),
    ),
    message('TimeZone', 'string id, string version'),
  ],
  'google/type/dayofweek': [
    enumOf('DayOfWeek', 'DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY'),
  ],
  'google/type/decimal': [message('Decimal', 'string value')],
  'google/type/expr': [message('Expr', all('string', 'expression, title, description, location'))],
  'google/type/fraction': [message('Fraction', 'int64 numerator, int64 denominator')],
  'google/type/interval': [
    google('timestamp'),
    message('Interval', all('google.protobuf.Timestamp', 'start_time, end_time')),
  ],
  'google/type/latlng': [message('LatLng', 'double latitude, double longitude')],
  'google/type/money': [message('Money', 'string currency_code, int64 units, int32 nanos')],
  'google/type/month': [
    enumOf(
      'Month',
      'MONTH_UNSPECIFIED JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER',
    ),
  ],
  'google/type/phone_number': [
    message(
      'PhoneNumber',
      'string extension = 3',
      oneof('kind', 'string e164_number, ShortCode short_code') +
        message('ShortCode', 'string region_code, string number'),
    ),
  ],
  'google/type/postal_address': [
    message(
      'PostalAddress',
      `int32 revision, ${all('string', 'region_code, language_code, postal_code, sorting_code')},
      ${all('string', 'administrative_area, locality, sublocality')},
      ${all('repeated string', 'address_lines, recipients')}, string organization`,
    ),
  ],
  'google/type/quaternion': [message('Quaternion', all('double', 'x, y, z, w'))],
  'google/type/timeofday': [message('TimeOfDay', all('int32', 'hours, minutes, seconds, nanos'))],
  'google/protobuf/source_context': [message('SourceContext', 'string file_name')],
  'google/protobuf/api': [
    google('source_context'),
    google('type'),
    message(
      'Api',
      `string name, repeated Method methods, ${OPTIONS}, string version, ${ORIGIN}, repeated Mixin mixins,
      Syntax syntax, string edition`,
    ),
    message(
      'Method',
      `string name, string request_type_url, bool request_streaming, string response_type_url,
      bool response_streaming, ${OPTIONS}, Syntax syntax, string edition`,
    ),
    message('Mixin', 'string name, string root'),
  ],
  'google/protobuf/type': [
    google('any'),
    google('source_context'),
    message(
      'Type',
      `string name, repeated Field fields, repeated string oneofs, ${OPTIONS}, ${ORIGIN}, Syntax syntax, string edition`,
    ),
    message(
      'Field',
      `Kind kind, Cardinality cardinality, int32 number, string name, string type_url = 6, int32 oneof_index,
      bool packed, ${OPTIONS}, string json_name, string default_value`,
      enumOf('Kind', FIELD_KINDS.replace(/\w+/g, 'TYPE_$&')) +
        enumOf('Cardinality', 'UNKNOWN OPTIONAL REQUIRED REPEATED'.replace(/\w+/g, 'CARDINALITY_$&')),
    ),
    message(
      'Enum',
      `string name, repeated EnumValue enumvalue, ${OPTIONS}, ${ORIGIN}, Syntax syntax, string edition`,
    ),
    message('EnumValue', `string name, int32 number, ${OPTIONS}`),
    message('Option', 'string name, Any value'),
    enumOf('Syntax', 'SYNTAX_PROTO2 SYNTAX_PROTO3 SYNTAX_EDITIONS'),
  ],
};

/** The text of a built-in file, whose package is named after its folder. */
export function builtInText(file: string): string | undefined {
  const [, path, folder] = /^((.+)\/\w+)\.proto$/.exec(file) ?? [];
  const declarations = path === undefined ? undefined : DECLARATIONS[path];
  return (
    declarations && `syntax = "proto3"; package ${folder.replaceAll('/', '.')}; ${declarations.join('\n')}`
  );
}
