// Evaluates expressions with Spark's own analyzer and interpreter, a row at a time, so that each row may fail alone.
//
// It reads a JSON list of requests. Each has a zone, a count of rows, a select list that makes their columns from
// their id, and expressions. For each expression it prints a line: an error, or a type and each row's value.
// A value is text, bytes in hex, null, or {"failed": cause}.

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BindReferences;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.package$;
import org.apache.spark.sql.catalyst.optimizer.ReplaceExpressions;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.classic.Dataset;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import scala.Option;

public class Evaluate {
  public static void main(String[] args) throws Exception {
    var json = new ObjectMapper();
    var out = new PrintStream(System.out, false, "UTF-8");
    var spark = SparkSession.builder().master("local[1]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", false)
        .config("spark.log.level", "OFF")
        .config("spark.sql.alwaysInlineCommonExpr", true)
        .config("spark.sql.codegen.factoryMode", "NO_CODEGEN")
        .config("spark.sql.codegen.wholeStage", false)
        .getOrCreate();
    for (JsonNode request : json.readTree(System.in)) {
      String zone = request.get("zone").asText();
      spark.conf().set("spark.sql.session.timeZone", zone);
      var input = spark.sql("SELECT " + request.get("columns").asText() + " FROM range(" + request.get("rows") + ")");
      var rows = input.queryExecution().executedPlan().executeCollect();
      var table = spark.createDataFrame(new ArrayList<Row>(), input.schema());
      for (JsonNode text : request.get("expressions")) {
        out.println(json.writeValueAsString(evaluate(table, rows, text.asText(), zone)));
      }
    }
    out.flush();
    spark.stop();
  }

  static Map<String, Object> evaluate(Dataset<Row> table, InternalRow[] rows, String text, String zone) {
    Expression value;
    try {
      var plan = (Project) ReplaceExpressions.apply(table.selectExpr(text).queryExecution().analyzed());
      var columns = package$.MODULE$.AttributeSeq(plan.child().output());
      value = BindReferences.bindReference((Expression) plan.projectList().head(), columns, false);
    } catch (Exception e) {
      return Map.of("error", firstLine(e));
    }
    boolean isBytes = value.dataType().equals(DataTypes.BinaryType);
    Expression shown = isBytes ? value : new Cast(value, DataTypes.StringType, Option.apply(zone), EvalMode.ANSI());
    List<Object> values = new ArrayList<>();
    for (InternalRow row : rows) {
      try {
        Object result = shown.eval(row);
        values.add(result == null ? null : isBytes ? HexFormat.of().withUpperCase().formatHex((byte[]) result) : result.toString());
      } catch (Exception | OutOfMemoryError e) {
        values.add(Map.of("failed", firstLine(e)));
        shown = shown.freshCopyIfContainsStatefulExpression(); // It may have kept a part of the row.
      }
    }
    return Map.of("type", value.dataType().catalogString(), "values", values);
  }

  static String firstLine(Throwable e) {
    return e.toString().lines().findFirst().orElse("");
  }
}
