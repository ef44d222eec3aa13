import com.fasterxml.jackson.databind.*;
import com.networknt.schema.*;
import java.io.*;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.*;
import org.apache.avro.*;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.*;
import org.apache.avro.io.*;

/** Answers each line of JSON with a line of JSON: what Apache Avro reads, or what networknt's validator finds. */
public class Judge {
  static final ObjectMapper JSON = new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);
  static final HexFormat HEX = HexFormat.of();
  static final Map<String, Conversion<?>> CONVERSIONS = Map.of(
      "decimal", new Conversions.DecimalConversion(),
      "uuid", new Conversions.UUIDConversion(),
      "date", new TimeConversions.DateConversion(),
      "timestamp-millis", new TimeConversions.TimestampMillisConversion(),
      "timestamp-micros", new TimeConversions.TimestampMicrosConversion(),
      "timestamp-nanos", new TimeConversions.TimestampNanosConversion());

  public static void main(String[] args) throws IOException {
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    for (String line; (line = in.readLine()) != null; ) {
      JsonNode request = JSON.readTree(line);
      Object answer;
      try {
        answer = switch (request.get("ask").asText()) {
          case "describe" -> describe(request);
          case "read" -> read(request);
          default -> validate(request);
        };
      } catch (RuntimeException | StackOverflowError error) {
        answer = Map.of("error", error.toString());
      }
      out.println(JSON.writeValueAsString(answer));
    }
  }

  /** As Confluent parses a stored schema: its references first, and with no check of defaults. */
  static Schema parse(JsonNode request) {
    var parser = new Schema.Parser().setValidateDefaults(false);
    Schema schema = null;
    for (JsonNode text : request.get("texts")) schema = parser.parse(text.asText());
    return schema;
  }

  /** The schema with every name resolved, from which the test makes its values. */
  static Object describe(JsonNode request) throws IOException {
    Schema schema = parse(request);
    // This overflows the stack for a record that always contains itself, which Java could never read.
    ResolvingDecoder.resolve(schema, schema);
    Map<String, Object> named = new HashMap<>();
    return Map.of("root", describe(schema, named), "named", named);
  }

  static Object describe(Schema schema, Map<String, Object> named) {
    String name = schema.getFullName();
    if (named.containsKey(name)) return name;
    Map<String, Object> type = new HashMap<>(schema.getObjectProps());
    type.put("kind", schema.getType().getName());
    type.put("name", name);
    switch (schema.getType()) {
      case RECORD -> {
        named.put(name, type);
        type.put("fields", schema.getFields().stream().map(field -> describe(field, named)).toList());
        return name;
      }
      case ENUM -> type.put("symbols", schema.getEnumSymbols());
      case FIXED -> type.put("size", schema.getFixedSize());
      case ARRAY -> type.put("item", describe(schema.getElementType(), named));
      case MAP -> type.put("item", describe(schema.getValueType(), named));
      case UNION -> type.put("branches", schema.getTypes().stream().map(one -> describe(one, named)).toList());
      default -> {}
    }
    return type;
  }

  static Object describe(Schema.Field field, Map<String, Object> named) {
    Map<String, Object> described = new HashMap<>(Map.of("name", field.name(), "type", describe(field.schema(), named)));
    if (field.hasDefaultValue()) described.put("default", show(field.schema(), GenericData.get().getDefaultValue(field)));
    return described;
  }

  static Object read(JsonNode request) {
    Schema schema = parse(request);
    List<Object> values = new ArrayList<>();
    for (JsonNode hex : request.get("bodies")) {
      byte[] body = HEX.parseHex(hex.asText());
      try {
        // Confluent's deserializer takes a schema of bytes alone to have no length.
        if (schema.getType() == Schema.Type.BYTES) {
          values.add(show(schema, ByteBuffer.wrap(body)));
          continue;
        }
        BinaryDecoder decoder = DecoderFactory.get().binaryDecoder(body, null);
        Object value = new GenericDatumReader<>(schema).read(null, decoder);
        values.add(decoder.isEnd() ? show(schema, value) : "bytes are left over");
      } catch (IOException | RuntimeException error) {
        values.add(error.toString());
      }
    }
    return values;
  }

  /** A form that loses nothing in JSON: numbers as text, floats as their bits, and a union's branch by its name. */
  static Object show(Schema schema, Object value) {
    LogicalType logical = schema.getLogicalType();
    if (logical != null) {
      Object converted = Conversions.convertToLogicalType(value, schema, logical, CONVERSIONS.get(logical.getName()));
      if (converted instanceof BigDecimal decimal) return decimal.toPlainString();
      if (converted instanceof Instant instant) return instant.toString();
      return converted.toString();
    }
    Map<String, Object> members = new HashMap<>();
    switch (schema.getType()) {
      case NULL: return null;
      case FLOAT: return HEX.toHexDigits(Float.floatToIntBits((Float) value));
      case DOUBLE: return HEX.toHexDigits(Double.doubleToLongBits((Double) value));
      case FIXED: return HEX.formatHex(((GenericFixed) value).bytes());
      case BYTES: return HEX.formatHex(((ByteBuffer) value).array(), 0, ((ByteBuffer) value).limit());
      case ARRAY: return ((List<?>) value).stream().map(item -> show(schema.getElementType(), item)).toList();
      case UNION:
        Schema branch = schema.getTypes().get(GenericData.get().resolveUnion(schema, value));
        return Arrays.asList(branch.getFullName(), show(branch, value));
      case MAP:
        ((Map<?, ?>) value).forEach((key, item) -> members.put(key.toString(), show(schema.getValueType(), item)));
        return members;
      case RECORD:
        for (var field : schema.getFields()) {
          members.put(field.name(), show(field.schema(), ((GenericRecord) value).get(field.pos())));
        }
        return members;
      default: return value.toString();
    }
  }

  /** For each text, what is wrong with it. Every schema is in the request, so nothing is fetched. */
  static Object validate(JsonNode request) throws IOException {
    Map<String, String> schemas = new HashMap<>();
    request.get("schemas").fields().forEachRemaining(one -> schemas.put("file:///registry/" + one.getKey(), one.getValue().asText()));
    var factory = JsonSchemaFactory.getInstance(
        SpecVersion.VersionFlag.V7, builder -> builder.schemaLoaders(loaders -> loaders.schemas(schemas)));
    JsonSchema schema = factory.getSchema(SchemaLocation.of("file:///registry/main.json"), SchemaValidatorsConfig.builder().build());
    List<Object> problems = new ArrayList<>();
    for (JsonNode text : request.get("texts")) {
      problems.add(schema.validate(JSON.readTree(text.asText())).stream().map(Object::toString).toList());
    }
    return problems;
  }
}
