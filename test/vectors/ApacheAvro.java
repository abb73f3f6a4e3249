import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.*;
import java.nio.ByteBuffer;
import java.util.*;
import org.apache.avro.*;
import org.apache.avro.generic.*;
import org.apache.avro.io.*;
import org.apache.avro.util.RandomData;

/**
 * Takes a JSON list of { writer, reader, bodies, invent }. For each, it reads the bodies, and `invent` random
 * values that it has written itself, through the reader's schema. Prints lists of { body, value } or { body, error }.
 */
public class ApacheAvro {
  static final HexFormat HEX = HexFormat.of();
  static final Random RANDOM = new Random(7);

  public static void main(String[] args) throws Exception {
    ObjectMapper json = new ObjectMapper();
    List<Object> answers = new ArrayList<>();
    for (JsonNode task : json.readTree(System.in)) {
      Schema writer = new Schema.Parser().parse(task.get("writer").asText());
      Schema reader = new Schema.Parser().parse(task.get("reader").asText());
      List<String> bodies = new ArrayList<>();
      task.get("bodies").forEach(body -> bodies.add(body.asText()));
      for (Object value : new RandomData(writer, task.get("invent").asInt(), 7L)) bodies.add(write(writer, value));
      answers.add(bodies.stream().map(body -> read(writer, reader, body)).toList());
    }
    json.writeValue(System.out, answers);
  }

  static String write(Schema schema, Object value) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    // This encoder splits arrays and maps into blocks that give their size.
    Encoder encoder = new EncoderFactory().configureBlockSize(64).blockingBinaryEncoder(bytes, null);
    new GenericDatumWriter<Object>(schema) {
      @Override
      protected void write(Schema part, Object held, Encoder out) throws IOException {
        super.write(part, withDecimals(part, held), out);
      }
    }.write(value, encoder);
    encoder.flush();
    return HEX.formatHex(bytes.toByteArray());
  }

  /** RandomData fills a decimal with any bytes. */
  static Object withDecimals(Schema schema, Object value) {
    LogicalType logical = schema.getLogicalType();
    BigDecimal any = BigDecimal.valueOf(RANDOM.nextLong(), RANDOM.nextInt(25));
    if (logical instanceof LogicalTypes.BigDecimal) return new Conversions.BigDecimalConversion().toBytes(any, schema, logical);
    if (!(logical instanceof LogicalTypes.Decimal type)) return value;
    BigDecimal fitting = new BigDecimal(any.unscaledValue().remainder(BigInteger.TEN.pow(type.getPrecision())), type.getScale());
    var decimals = new Conversions.DecimalConversion();
    return value instanceof GenericFixed ? decimals.toFixed(fitting, schema, type) : decimals.toBytes(fitting, schema, type);
  }

  static Map<String, Object> read(Schema writer, Schema reader, String body) {
    Map<String, Object> answer = new HashMap<>(Map.of("body", body));
    try {
      BinaryDecoder decoder = DecoderFactory.get().binaryDecoder(HEX.parseHex(body), null);
      answer.put("value", show(reader, new GenericDatumReader<Object>(writer, reader).read(null, decoder)));
      if (!decoder.isEnd()) throw new IllegalStateException("bytes are left over");
    } catch (Exception error) {
      answer.put("error", error.toString());
    }
    return answer;
  }

  /** The value in the shapes of docs/avro.md, with a tag for what JSON would lose. */
  static Object show(Schema schema, Object value) {
    if (value == null) return null;
    LogicalType logical = schema.getLogicalType();
    if (logical instanceof LogicalTypes.Decimal) {
      var decimals = new Conversions.DecimalConversion();
      if (value instanceof GenericFixed fixed) return decimals.fromFixed(fixed, schema, logical).toPlainString();
      return decimals.fromBytes((ByteBuffer) value, schema, logical).toPlainString();
    }
    if (logical instanceof LogicalTypes.BigDecimal)
      return new Conversions.BigDecimalConversion().fromBytes((ByteBuffer) value, schema, logical).toPlainString();
    if (logical != null && logical.getName().equals("uuid") && value instanceof GenericFixed fixed)
      return new Conversions.UUIDConversion().fromFixed(fixed, schema, logical).toString();
    Map<String, Object> entries = new HashMap<>();
    switch (schema.getType()) {
      case RECORD -> schema.getFields().forEach(field ->
          entries.put(field.name(), show(field.schema(), ((GenericRecord) value).get(field.pos()))));
      case MAP -> ((Map<?, ?>) value).forEach((key, held) -> entries.put(key.toString(), show(schema.getValueType(), held)));
      case ARRAY -> { return ((List<?>) value).stream().map(item -> show(schema.getElementType(), item)).toList(); }
      case UNION -> {
        Schema branch = schema.getTypes().get(GenericData.get().resolveUnion(schema, value));
        if (schema.getTypes().size() - (schema.isNullable() ? 1 : 0) == 1) return show(branch, value);
        entries.put(branch.getFullName(), show(branch, value));
      }
      case LONG -> entries.put("$long", value.toString());
      case FLOAT, DOUBLE -> entries.put("$double", Double.toString(((Number) value).doubleValue()));
      case FIXED -> entries.put("$bytes", HEX.formatHex(((GenericFixed) value).bytes()));
      case BYTES -> entries.put("$bytes", HEX.formatHex(((ByteBuffer) value).array(), 0, ((ByteBuffer) value).limit()));
      case STRING, ENUM -> { return value.toString(); }
      default -> { return value; }
    }
    return entries;
  }
}
