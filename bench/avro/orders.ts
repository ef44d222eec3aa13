const line = {
  type: 'record',
  name: 'Line',
  fields: [
    { name: 'sku', type: 'string' },
    { name: 'quantity', type: 'int' },
    { name: 'cents', type: 'long' },
  ],
};

export const ORDER_SCHEMA = {
  type: 'record',
  name: 'Order',
  namespace: 'shop',
  fields: [
    { name: 'id', type: 'string' },
    { name: 'customer', type: 'string' },
    { name: 'placedAt', type: { type: 'long', logicalType: 'timestamp-millis' } },
    { name: 'state', type: { type: 'enum', name: 'State', symbols: ['PLACED', 'PAID', 'SHIPPED'] } },
    { name: 'discount', type: 'double' },
    { name: 'note', type: ['null', 'string'], default: null },
    { name: 'lines', type: { type: 'array', items: line } },
  ],
};

const DISTINCT_ORDERS = 4096;
const STATES = ['PLACED', 'PAID', 'SHIPPED'];

function orderNumber(n: number) {
  const scattered = (salt: number): number => Math.imul(n + salt, 0x9e3779b1) >>> 0;
  const hex = (salt: number): string => scattered(salt).toString(16).padStart(8, '0');
  return {
    id: hex(1) + hex(2),
    customer: `user-${hex(3)}@example.com`,
    placedAt: 1_700_000_000_000 + scattered(4),
    state: STATES[n % STATES.length],
    discount: (n % 20) / 100,
    note: n % 4 === 0 ? `Leave it at the café, door ${n % 90}` : null,
    lines: Array.from({ length: 1 + (n % 3) }, (_, index) => ({
      sku: `SKU-${hex(5 + index)}`,
      quantity: 1 + ((n + index) % 5),
      cents: scattered(8 + index) % 50_000,
    })),
  };
}

export type Order = ReturnType<typeof orderNumber>;

/** Returns a function that gives orders round and round. They have been through JSON, as a request's body has. */
export function orderSource(): () => Order {
  const orders: Order[] = JSON.parse(
    JSON.stringify(Array.from({ length: DISTINCT_ORDERS }, (_, n) => orderNumber(n))),
  );
  let taken = 0;
  return () => orders[taken++ % DISTINCT_ORDERS];
}
