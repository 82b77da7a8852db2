// PostgreSQL's JDBC driver against the server that the PG variables name.
import java.io.StringReader;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.postgresql.PGConnection;
import org.postgresql.util.PGInterval;

public class Jdbc {
  public static void main(String[] arguments) throws Exception {
    String url = "jdbc:postgresql://127.0.0.1:" + System.getenv("PGPORT") + "/quern";
    try (Connection db = DriverManager.getConnection(url, "quern", System.getenv("PGPASSWORD"))) {
      db.createStatement().execute("""
          CREATE TABLE hits (ts TIMESTAMP NOT NULL, id INTEGER, cost DECIMAL(9,2) DEFAULT 0,
            site VARCHAR, day DATE, at TIME, took INTERVAL, visit UUID, body BLOB, tags VARCHAR[],
            ok BOOLEAN, ms DOUBLE, PRIMARY KEY (site, id)) PARTITION BY day(ts);
          CREATE ROLLUP hits_daily AS SELECT date_trunc('day', ts) AS d, count(*) FROM hits GROUP BY 1;
          CREATE VIEW sites AS SELECT site FROM hits""");
      values(db);
      metadata(db.getMetaData());
      transactions(db);
      cancelling(db);
    }
  }

  // After five runs the driver names the statement, and moves to the binary format.
  static void values(Connection db) throws SQLException {
    Timestamp time = Timestamp.from(Instant.parse("2026-01-01T10:00:00.25Z"));
    List<Object> row = List.of(time, 0, new BigDecimal("-10000.50"), "é", Date.valueOf("2026-02-03"),
        Time.valueOf("04:05:06"), new PGInterval(1, 2, 3, 4, 5, 6.5), UUID.randomUUID(),
        new byte[] {0, -1}, new String[] {"a b", null}, true, 0.1);
    PreparedStatement insert = db.prepareStatement("INSERT INTO hits VALUES (?" + ",?".repeat(11) + ")");
    PreparedStatement select = db.prepareStatement("SELECT * FROM hits WHERE id = ? AND ts <= ?");
    expect(12, select.getMetaData().getColumnCount());
    expect("int4", select.getParameterMetaData().getParameterTypeName(1));
    for (int id = 0; id < 8; id++) {
      for (int c = 0; c < row.size(); c++) insert.setObject(c + 1, c == 1 ? id : row.get(c));
      expect(1, insert.executeUpdate());
      select.setInt(1, id);
      select.setTimestamp(2, time);
      ResultSet rows = select.executeQuery();
      expect(true, rows.next());
      for (int c = 2; c < row.size(); c++) {
        Object value = rows.getObject(c + 1);
        expect(row.get(c), value instanceof Array array ? array.getArray() : value);
      }
      expect(time, rows.getTimestamp(1));
      expect("timestamptz", rows.getMetaData().getColumnTypeName(1));
      expect(2, rows.getMetaData().getScale(3));
    }
  }

  static void metadata(DatabaseMetaData catalog) throws SQLException {
    expect("[information_schema, pg_catalog, public]", text(catalog.getSchemas(), "TABLE_SCHEM"));
    expect("[quern]", text(catalog.getCatalogs(), "TABLE_CAT"));
    expect("[hits_pkey INDEX, hits_daily MATERIALIZED VIEW, hits TABLE, sites VIEW]",
        text(catalog.getTables(null, "public", "%", null), "TABLE_NAME", "TABLE_TYPE"));
    expect("[cost numeric 9 2 YES 0.00]", text(catalog.getColumns(null, null, "hits", "c%"),
        "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS", "IS_NULLABLE", "COLUMN_DEF"));
    expect("[timestamptz, int4, numeric, text, date, time, interval, uuid, bytea, _text, bool, float8]",
        text(catalog.getColumns(null, "public", "hits", null), "TYPE_NAME"));
    expect("[site 1, id 2]", text(catalog.getPrimaryKeys(null, null, "hits"), "COLUMN_NAME", "KEY_SEQ"));
    expect("[hits_pkey site, hits_pkey id]",
        text(catalog.getIndexInfo(null, "public", "hits", true, true), "INDEX_NAME", "COLUMN_NAME"));
    expect("[id, site]", text(catalog.getBestRowIdentifier(null, null, "hits", 0, true), "COLUMN_NAME"));
    expect("[]", text(catalog.getImportedKeys(null, "public", "hits")));
    expect("[]", text(catalog.getExportedKeys(null, "public", "hits")));
    expect("[]", text(catalog.getFunctions(null, "public", "%")));
    expect("[]", text(catalog.getProcedures(null, "public", "%")));
    expect("[]", text(catalog.getUDTs(null, "public", "%", null)));
    expect(true, text(catalog.getTablePrivileges(null, null, "hits"), "PRIVILEGE").contains("SELECT"));
    expect(true, text(catalog.getColumnPrivileges(null, null, "hits", "id"), "PRIVILEGE").contains("SELECT"));
    expect(true, text(catalog.getTypeInfo(), "TYPE_NAME").contains("timestamptz"));
    expect(true, catalog.getSQLKeywords().contains("qualify"));
    expect(63, catalog.getMaxTableNameLength());
    expect(Connection.TRANSACTION_READ_COMMITTED, catalog.getDefaultTransactionIsolation());
    expect("public", catalog.getConnection().getSchema());
  }

  static void transactions(Connection db) throws Exception {
    PreparedStatement insert = db.prepareStatement("INSERT INTO hits (ts, site, id) VALUES (now(), 'é', ?)");
    for (int id : new int[] {100, 101, 7}) {
      insert.setInt(1, id);
      insert.addBatch();
    }
    expect("23505", stateOf(insert::executeBatch));

    db.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    db.setAutoCommit(false);
    expect(1L, db.unwrap(PGConnection.class).getCopyAPI()
        .copyIn("COPY hits (ts, site, id) FROM STDIN CSV", new StringReader("2026-01-01,a,1\n")));
    Statement statement = db.createStatement();
    expect("[9]", text(statement.executeQuery("SELECT count(*) AS n FROM hits"), "n"));
    db.rollback();
    expect("[8]", text(statement.executeQuery("SELECT count(*) AS n FROM hits"), "n"));

    statement.setFetchSize(1000);
    ResultSet endless = statement.executeQuery("SELECT * FROM range(1000000000000000)");
    for (int i = 0; i <= 2500; i++) endless.next();
    expect(2500L, endless.getLong(1));
    db.setAutoCommit(true);
  }

  static void cancelling(Connection db) throws SQLException {
    Statement statement = db.createStatement();
    statement.setQueryTimeout(1);
    expect("57014", stateOf(() -> statement.executeQuery("SELECT max(hash(range)) FROM range(1000000000000000)")));
    expect(true, db.isValid(5));
  }

  interface Work {
    void run() throws SQLException;
  }

  static String stateOf(Work work) {
    try {
      work.run();
      return "no error";
    } catch (SQLException error) {
      return error.getSQLState();
    }
  }

  static String text(ResultSet rows, String... columns) throws SQLException {
    List<String> lines = new ArrayList<>();
    while (rows.next()) {
      List<String> cells = new ArrayList<>();
      for (String column : columns) cells.add(rows.getString(column));
      lines.add(String.join(" ", cells));
    }
    return lines.toString();
  }

  static void expect(Object wanted, Object found) {
    if (Arrays.deepEquals(new Object[] {wanted}, new Object[] {found})) return;
    throw new AssertionError("expected " + wanted + ", found " + found);
  }
}
