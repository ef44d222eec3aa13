// Few names in few packages, so that namesakes abound. A field names a type by any tail of its full name.

const SCALARS = 'bool string bytes float double'.split(' ');
const INTEGERS = ['int', 'uint', 'sint', 'fixed', 'sfixed'].flatMap((name) => [`${name}32`, `${name}64`]);
const FIELD_NAMES = ['a', 'b_c', 'line_1', 'x_Y', 'constructor', 'to_string', 'value', 'length'];
const NUMBERS = [1, 2, 3, 15, 16, 2047, 2048, 2 ** 28, 2 ** 29 - 1];
const HEADS = ['syntax = "proto2";', 'syntax = "proto3";', 'syntax = "proto3";', 'edition = "2023";'];
const FEATURES = [
  'features.field_presence = IMPLICIT',
  'features.field_presence = EXPLICIT',
  'features.repeated_field_encoding = EXPANDED',
  'features.message_encoding = DELIMITED',
];

const inFolder = (folder, names) => names.split(/\s+/).map((name) => `google/${folder}/${name}.proto`);
export const BUILT_IN = [
  ...inFolder(
    'protobuf',
    'any api descriptor duration empty field_mask source_context struct timestamp type wrappers',
  ),
  ...inFolder(
    'type',
    `calendar_period color date datetime dayofweek decimal expr fraction interval latlng money month phone_number
    postal_address quaternion timeofday`,
  ),
];

/** Returns each file's lines, with the schema's own last. A line that protoc refuses can be left out. */
export function makeFiles(chance) {
  const { pick, oneIn, some } = chance;
  const declared = [];
  const join = (scope, name) => (scope ? `${scope}.${name}` : name);

  function declare(scope, depth, atLeast = 0) {
    const names = some(['A', 'B', 'C', 'D'], atLeast, depth < 2 ? 3 : 0);
    const fresh = names.filter((name) => !declared.includes(join(scope, name)));
    return fresh.map((name) => {
      const full = join(scope, name);
      declared.push(full);
      return { name, full, nested: oneIn(2) ? undefined : declare(full, depth + 1) };
    });
  }

  function typeName(visible) {
    if (oneIn(3)) return pick([...SCALARS, ...INTEGERS]);
    const parts = pick(visible).split('.');
    return oneIn(6) ? `.${parts.join('.')}` : parts.slice(pick([-1, -1, -2, -3])).join('.');
  }

  function fieldLines(name, number, full, { head, visible }) {
    const [isProto2, isEdition] = [head.includes('proto2'), head.includes('edition')];
    const [type, key] = [typeName(visible), pick(['string', 'bool', ...INTEGERS])];
    const shape = pick(['single', 'single', 'single', 'optional', 'repeated', 'map', 'entries', 'group']);
    const single = isProto2 ? 'optional ' : '';
    if (shape === 'map') return `map<${key}, ${type}> ${name} = ${number};`;
    if (shape === 'entries' && /^[a-z]+$/.test(name)) {
      const entry = `${name[0].toUpperCase()}${name.slice(1)}Entry`;
      const fields = `${single}${key} key = 1; ${single}${type} value = 2;`;
      // protoc refuses this form, which only registries print, so it is given the short one.
      return {
        served: `repeated .${full}.${entry} ${name} = ${number}; message ${entry} { option map_entry = true; ${fields} }`,
        line: `map<${key}, ${type}> ${name} = ${number};`,
      };
    }
    if (shape === 'group' && isProto2) {
      const body = pick([
        `optional ${type} n = 1;`,
        `map<${key}, ${type}> n = 1;`,
        `oneof either { ${type} n = 1; group Inner = 2 { optional bool b = 1; } }`,
      ]);
      return `${pick(['optional', 'repeated'])} group MyGroup${number} = ${number} { ${body} }`;
    }
    const label = { repeated: 'repeated ', optional: isEdition ? '' : 'optional ' }[shape] ?? single;
    const option = isEdition ? pick(FEATURES) : shape === 'repeated' && `packed = ${oneIn(2)}`;
    const rule = isProto2 && [...SCALARS, ...INTEGERS].includes(type) && oneIn(6) ? 'required ' : label;
    return `${rule}${type} ${name} = ${number}${option && oneIn(3) ? ` [${option}]` : ''};`;
  }

  function linesOf({ name, full, nested }, file) {
    if (!nested) {
      // Namesakes have the same symbols under other numbers.
      const [x, y] = some([1, 2, 3, -1, 2 ** 31 - 1], 2, 2);
      return [`enum ${name} { ${name}_NONE = 0; ${name}_X = ${x}; ${name}_Y = ${y}; }`];
    }
    const numbers = chance.shuffled(NUMBERS);
    const fields = some(FIELD_NAMES, 2, 6).map((field) => fieldLines(field, numbers.pop(), full, file));
    const choice = `oneof choice { ${typeName(file.visible)} left = 4; sint32 right = 5; }`;
    const inner = nested.flatMap((one) => linesOf(one, file));
    return [`message ${name} {`, ...inner, ...fields, ...(oneIn(3) ? [choice] : []), '}'];
  }

  const files = {};
  const names = [...some(['one.proto', 'two.proto'], 0, 2), 'main.proto'];
  for (const name of names) {
    const [head, scope] = [pick(HEADS), pick(['', 'p', 'p.q', 'q', 'p.q.p'])];
    const imports = some(Object.keys(files), 1, 2).map(
      (other) => `import ${pick(['', 'public '])}"${other}";`,
    );
    const types = declare(scope, 0, 2);
    if (name === 'main.proto')
      types.push({ name: 'Main', full: join(scope, 'Main'), nested: declare(join(scope, 'Main'), 1) });
    const file = { head, visible: [...declared, 'google.protobuf.Timestamp'] };
    files[name] = [
      head,
      scope && `package ${scope};`,
      ...imports,
      'import "google/protobuf/timestamp.proto";',
      head.includes('edition') && oneIn(2) ? `option ${pick(FEATURES)};` : '',
      ...types.flatMap((type) => linesOf(type, file)),
    ];
  }
  return files;
}
