const STATES = ['PLACED', 'PAID', 'SHIPPED'];

const line = {
  type: 'record',
  name: 'Line',
  fields: [
    { name: 'sku', type: 'string' },
    { name: 'quantity', type: 'int' },
    { name: 'cents', type: 'long' },
  ],
};

const AVRO = {
  type: 'record',
  name: 'Order',
  namespace: 'shop',
  fields: [
    { name: 'id', type: 'string' },
    { name: 'customer', type: 'string' },
    { name: 'placedAt', type: { type: 'long', logicalType: 'timestamp-millis' } },
    { name: 'state', type: { type: 'enum', name: 'State', symbols: STATES } },
    { name: 'discount', type: 'double' },
    { name: 'note', type: ['null', 'string'], default: null },
    { name: 'lines', type: { type: 'array', items: line } },
  ],
};

const PROTOBUF = `syntax = "proto3";
package shop;
message Order {
  string id = 1;
  string customer = 2;
  int64 placed_at = 3;
  State state = 4;
  double discount = 5;
  string note = 6;
  repeated Line lines = 7;
}
message Line { string sku = 1; int32 quantity = 2; int64 cents = 3; }
enum State { PLACED = 0; PAID = 1; SHIPPED = 2; }`;

const objectWith = (properties: object) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

const JSON_SCHEMA = objectWith({
  id: { type: 'string' },
  customer: { type: 'string' },
  placedAt: { type: 'integer' },
  state: { enum: STATES },
  discount: { type: 'number', minimum: 0 },
  note: { type: ['null', 'string'] },
  lines: {
    type: 'array',
    items: objectWith({ sku: { type: 'string' }, quantity: { type: 'integer' }, cents: { type: 'integer' } }),
  },
});

/** An order's schema in each format, as a registry serves it. */
export const SCHEMAS = {
  avro: { schemaType: 'AVRO', schema: JSON.stringify(AVRO) },
  protobuf: { schemaType: 'PROTOBUF', schema: PROTOBUF },
  jsonSchema: { schemaType: 'JSON', schema: JSON.stringify(JSON_SCHEMA) },
};
export type Format = keyof typeof SCHEMAS;

/** `chunk` is the number of records between turns of the event loop. */
export const SIZES = {
  small: { fewestLines: 1, distinctOrders: 4096, chunk: 1000 },
  large: { fewestLines: 99, distinctOrders: 256, chunk: 100 },
};
export type Size = keyof typeof SIZES;

function orderNumber(n: number, fewestLines: number) {
  const scattered = (salt: number): number => Math.imul(n + salt, 0x9e3779b1) >>> 0;
  const hex = (salt: number): string => scattered(salt).toString(16).padStart(8, '0');
  return {
    id: hex(1) + hex(2),
    customer: `user-${hex(3)}@example.com`,
    placedAt: 1_700_000_000_000 + scattered(4),
    state: STATES[n % STATES.length],
    discount: (n % 20) / 100,
    note: n % 4 === 0 ? `Leave it at the café, door ${n % 90}` : null,
    lines: Array.from({ length: fewestLines + (n % 3) }, (_, index) => ({
      sku: `SKU-${hex(5 + index)}`,
      quantity: 1 + ((n + index) % 5),
      cents: scattered(8 + index) % 50_000,
    })),
  };
}

export type Order = ReturnType<typeof orderNumber>;

/** They have been through JSON, as a request's body has. */
export function ordersOf(size: Size): Order[] {
  const { distinctOrders, fewestLines } = SIZES[size];
  return JSON.parse(
    JSON.stringify(Array.from({ length: distinctOrders }, (_, n) => orderNumber(n, fewestLines))),
  );
}
