// The views of pg_catalog.h. They have the columns that clients read, under the names and numbers
// of PostgreSQL 15. A view whose name starts with _ is a part of others.
#include "base/text.h"
#include "statement/pg_catalog.h"

namespace quern::internal {
namespace {

using NamedSql = std::pair<std::string_view, std::string_view>;

constexpr NamedSql kPgViews[] = {
    // An OID comes from the name, so that it outlives changes to other tables. Names of one hash
    // are told apart by their order, and the number after a table's is that of its key.
    {"pg_catalog._relations", R"(
      SELECT 16384 + bucket * 32 + 2 * row_number() OVER (
               PARTITION BY bucket ORDER BY table_schema, table_name) AS oid,
             table_schema, table_name, table_type,
             if(table_schema = 'temp', 'pg_temp', 'public') AS nspname,
             if(table_schema = 'temp', 99, 2200) AS nspoid
      FROM (SELECT *, (hash(table_schema, table_name) % 60000000::UBIGINT)::BIGINT AS bucket
            FROM quern_schema.tables))"},
    {"pg_catalog._keys", R"(
      SELECT r.oid + 1 AS oid, r.oid AS table_oid, nspname, nspoid, table_name,
             constraint_name AS name, list(c.ordinal_position ORDER BY k.ordinal_position) AS attnums,
             list(column_name ORDER BY k.ordinal_position) AS attnames
      FROM quern_schema.key_column_usage k
      JOIN quern_schema.columns c USING (table_schema, table_name, column_name)
      JOIN pg_catalog._relations r USING (table_schema, table_name)
      GROUP BY ALL)"},
    {"pg_catalog._types", R"(
      FROM (VALUES
        (16, 1000, 'bool', 'boolean', 1, 'B', ['BOOLEAN']),
        (17, 1001, 'bytea', 'bytea', -1, 'U', ['BLOB']),
        (19, 1003, 'name', 'name', 64, 'S', []),
        (20, 1016, 'int8', 'bigint', 8, 'N', ['BIGINT']),
        (21, 1005, 'int2', 'smallint', 2, 'N', ['TINYINT', 'SMALLINT']),
        (23, 1007, 'int4', 'integer', 4, 'N', ['INTEGER']),
        (25, 1009, 'text', 'text', -1, 'S', ['VARCHAR', 'NULL']),
        (26, 1028, 'oid', 'oid', 4, 'N', []),
        (114, 199, 'json', 'json', -1, 'U', ['JSON']),
        (700, 1021, 'float4', 'real', 4, 'N', ['REAL']),
        (701, 1022, 'float8', 'double precision', 8, 'N', ['DOUBLE']),
        (1042, 1014, 'bpchar', 'character', -1, 'S', []),
        (1043, 1015, 'varchar', 'character varying', -1, 'S', []),
        (1082, 1182, 'date', 'date', 4, 'D', ['DATE']),
        (1083, 1183, 'time', 'time without time zone', 8, 'D', ['TIME']),
        (1114, 1115, 'timestamp', 'timestamp without time zone', 8, 'D', []),
        (1184, 1185, 'timestamptz', 'timestamp with time zone', 8, 'D', ['TIMESTAMP']),
        (1186, 1187, 'interval', 'interval', 16, 'T', ['INTERVAL']),
        (1700, 1231, 'numeric', 'numeric', -1, 'N', ['DECIMAL', 'UBIGINT']),
        (2950, 2951, 'uuid', 'uuid', 16, 'U', ['UUID']),
        (3802, 3807, 'jsonb', 'jsonb', -1, 'U', [])
      ) t(oid, array_oid, name, sql_name, size, category, quern_names))"},
    {"pg_catalog._columns", R"(
      SELECT r.oid AS table_oid, nspname, table_name, column_name, ordinal_position, column_default,
             is_nullable, ends_with(data_type, '[]') AS is_list, t.name AS type_name, t.sql_name,
             if(is_list, t.array_oid, t.oid) AS type_oid, if(is_list, -1, t.size) AS size,
             if(starts_with(data_type, 'UBIGINT'), 20,
                TRY_CAST(regexp_extract(data_type, '(\d+),', 1) AS INTEGER)) AS digits,
             if(starts_with(data_type, 'UBIGINT'), 0,
                TRY_CAST(regexp_extract(data_type, ',(\d+)', 1) AS INTEGER)) AS scale
      FROM quern_schema.columns JOIN pg_catalog._relations r USING (table_schema, table_name)
      JOIN (SELECT *, unnest(quern_names) AS quern_name FROM pg_catalog._types) t
        ON t.quern_name = regexp_extract(data_type, '[A-Z]+'))"},

    {"pg_catalog.pg_am", "SELECT 2 AS oid, 'quern' AS amname, 't' AS amtype"},
    {"pg_catalog.pg_attrdef", R"(
      SELECT table_oid AS adrelid, ordinal_position AS adnum, column_default AS adbin
      FROM pg_catalog._columns WHERE column_default IS NOT NULL)"},
    {"pg_catalog.pg_attribute", R"(
      SELECT table_oid AS attrelid, column_name AS attname, type_oid AS atttypid,
             -1 AS attstattarget, size AS attlen, ordinal_position AS attnum,
             is_list::INTEGER AS attndims, coalesce(digits * 65536 + scale + 4, -1) AS atttypmod,
             'p' AS attstorage, '' AS attcompression, is_nullable = 'NO' AS attnotnull,
             column_default IS NOT NULL AS atthasdef, '' AS attidentity, '' AS attgenerated,
             false AS attisdropped, true AS attislocal, 0 AS attinhcount, 0 AS attcollation,
             NULL::TEXT[] AS attacl, NULL::TEXT[] AS attoptions, NULL::TEXT[] AS attfdwoptions
      FROM pg_catalog._columns)"},
    {"pg_catalog.pg_class", R"(
      SELECT *, 0 AS reltype, 0 AS reloftype, 10 AS relowner, if(relkind = 'v', 0, 2) AS relam,
             0 AS reltablespace, 0 AS relpages, -1::REAL AS reltuples, 0 AS reltoastrelid,
             oid IN (SELECT table_oid FROM pg_catalog._keys) AS relhasindex, false AS relisshared,
             if(relnamespace = 99, 't', 'p') AS relpersistence, 0 AS relchecks,
             false AS relhasrules, false AS relhastriggers, false AS relhassubclass,
             false AS relrowsecurity, false AS relforcerowsecurity, true AS relispopulated,
             'd' AS relreplident, false AS relispartition, NULL::TEXT[] AS relacl,
             NULL::TEXT[] AS reloptions, NULL::TEXT AS relpartbound
      FROM (SELECT oid, table_name AS relname, nspoid AS relnamespace,
                   CASE table_type WHEN 'VIEW' THEN 'v' WHEN 'ROLLUP' THEN 'm' ELSE 'r' END AS relkind
            FROM pg_catalog._relations
            UNION ALL SELECT oid, name, nspoid, 'i' FROM pg_catalog._keys))"},
    {"pg_catalog.pg_constraint", R"(
      SELECT oid, name AS conname, nspoid AS connamespace, 'p' AS contype, false AS condeferrable,
             false AS condeferred, true AS convalidated, table_oid AS conrelid, 0 AS contypid,
             oid AS conindid, 0 AS conparentid, 0 AS confrelid, ' ' AS confupdtype,
             ' ' AS confdeltype, ' ' AS confmatchtype, true AS conislocal, attnums AS conkey,
             NULL::INTEGER[] AS confkey, NULL::TEXT AS conbin
      FROM pg_catalog._keys)"},
    {"pg_catalog.pg_database", R"(
      SELECT 1 AS oid, 'quern' AS datname, 10 AS datdba, 6 AS encoding, 'c' AS datlocprovider,
             false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, 0 AS dattablespace,
             'C' AS datcollate, 'C' AS datctype, NULL::TEXT AS daticulocale, NULL::TEXT[] AS datacl)"},
    {"pg_catalog.pg_index", R"(
      SELECT oid AS indexrelid, table_oid AS indrelid, length(attnums) AS indnatts,
             length(attnums) AS indnkeyatts, true AS indisunique, false AS indnullsnotdistinct,
             true AS indisprimary, false AS indisexclusion, true AS indimmediate,
             false AS indisclustered, true AS indisvalid, true AS indisready,
             false AS indisreplident, attnums AS indkey, [0 FOR n IN attnums] AS indoption,
             NULL::TEXT AS indexprs, NULL::TEXT AS indpred
      FROM pg_catalog._keys)"},
    {"pg_catalog.pg_matviews", R"(
      SELECT nspname AS schemaname, table_name AS matviewname, 'quern' AS matviewowner,
             true AS ispopulated
      FROM pg_catalog._relations WHERE table_type = 'ROLLUP')"},
    {"pg_catalog.pg_namespace", R"(
      SELECT *, 10 AS nspowner, NULL::TEXT[] AS nspacl
      FROM (VALUES (11, 'pg_catalog'), (2200, 'public'), (13000, 'information_schema')
            UNION SELECT nspoid, nspname FROM pg_catalog._relations) t(oid, nspname))"},
    // Other users are the server's secret.
    {"pg_catalog.pg_roles", R"(
      SELECT *, false AS rolsuper, true AS rolinherit, false AS rolcreaterole, false AS rolcreatedb,
             true AS rolcanlogin, false AS rolreplication, -1 AS rolconnlimit,
             NULL::TIMESTAMP AS rolvaliduntil, false AS rolbypassrls
      FROM (SELECT 10 AS oid, 'quern' AS rolname
            UNION ALL SELECT 16000, current_user() WHERE current_user() <> 'quern'))"},
    {"pg_catalog.pg_settings", R"(
      FROM (VALUES
        ('client_encoding', 'UTF8'), ('DateStyle', 'ISO, MDY'), ('integer_datetimes', 'on'),
        ('IntervalStyle', 'postgres'), ('is_superuser', 'off'), ('max_identifier_length', '63'),
        ('max_index_keys', '32'), ('search_path', 'public'), ('server_encoding', 'UTF8'),
        ('server_version', '15.0'), ('server_version_num', '150000'),
        ('standard_conforming_strings', 'on'), ('TimeZone', 'UTC')
      ) t(name, setting))"},
    {"pg_catalog.pg_tables", R"(
      SELECT nspname AS schemaname, table_name AS tablename, 'quern' AS tableowner,
             NULL::TEXT AS tablespace, oid IN (SELECT table_oid FROM pg_catalog._keys) AS hasindexes
      FROM pg_catalog._relations WHERE table_type NOT IN ('VIEW', 'ROLLUP'))"},
    {"pg_catalog.pg_type", R"(
      SELECT *, 11 AS typnamespace, 10 AS typowner, 'b' AS typtype, true AS typisdefined,
             ',' AS typdelim, 0 AS typrelid, if(typelem = 0, typname || 'in', 'array_in') AS typinput,
             false AS typnotnull, 0 AS typbasetype, -1 AS typtypmod, 0 AS typndims,
             0 AS typcollation, NULL::TEXT AS typdefault
      FROM (SELECT oid, name AS typname, size AS typlen, category AS typcategory, 0 AS typelem,
                   array_oid AS typarray FROM pg_catalog._types
            UNION ALL SELECT array_oid, '_' || name, -1, 'A', oid, 0 FROM pg_catalog._types))"},
    {"pg_catalog.pg_views", R"(
      SELECT nspname AS schemaname, table_name AS viewname, 'quern' AS viewowner,
             view_definition AS definition
      FROM pg_catalog._relations JOIN quern_schema.views USING (table_schema, table_name))"},

    {"information_schema.columns", R"(
      SELECT 'quern' AS table_catalog, nspname AS table_schema, table_name, column_name,
             ordinal_position, column_default, is_nullable,
             if(is_list, 'ARRAY', sql_name) AS data_type, NULL::INTEGER AS character_maximum_length,
             digits AS numeric_precision, scale AS numeric_scale,
             if(contains(type_name, 'time'), 6, NULL) AS datetime_precision,
             'pg_catalog' AS udt_schema, if(is_list, '_', '') || type_name AS udt_name,
             'NO' AS is_identity, 'NEVER' AS is_generated
      FROM pg_catalog._columns ORDER BY table_schema, table_name, ordinal_position)"},
    {"information_schema.key_column_usage", R"(
      SELECT 'quern' AS constraint_catalog, nspname AS constraint_schema, name AS constraint_name,
             'quern' AS table_catalog, nspname AS table_schema, table_name, column_name,
             ordinal_position
      FROM pg_catalog._keys, unnest(attnames) WITH ORDINALITY t(column_name, ordinal_position))"},
    {"information_schema.schemata", R"(
      SELECT 'quern' AS catalog_name, nspname AS schema_name, 'quern' AS schema_owner
      FROM pg_catalog.pg_namespace)"},
    {"information_schema.table_constraints", R"(
      SELECT 'quern' AS constraint_catalog, nspname AS constraint_schema, name AS constraint_name,
             'quern' AS table_catalog, nspname AS table_schema, table_name,
             'PRIMARY KEY' AS constraint_type, 'NO' AS is_deferrable, 'NO' AS initially_deferred
      FROM pg_catalog._keys)"},
    {"information_schema.tables", R"(
      SELECT 'quern' AS table_catalog, nspname AS table_schema, table_name,
             if(table_type = 'ROLLUP', 'VIEW', table_type) AS table_type
      FROM pg_catalog._relations ORDER BY ALL)"},
    {"information_schema.views", R"(
      SELECT 'quern' AS table_catalog, schemaname AS table_schema, viewname AS table_name,
             definition AS view_definition
      FROM pg_catalog.pg_views)"},
};

// The catalogs of what Quern does not have, or does not show there. Each is a list of columns.
constexpr NamedSql kEmptyPgViews[] = {
    {"pg_catalog.pg_auth_members", "0 AS roleid, 0 AS member"},
    {"pg_catalog.pg_collation", "0 AS oid, '' AS collname, 0 AS collnamespace"},
    {"pg_catalog.pg_description", "0 AS objoid, 0 AS classoid, 0 AS objsubid, '' AS description"},
    {"pg_catalog.pg_enum", "0 AS oid, 0 AS enumtypid, 0 AS enumsortorder, '' AS enumlabel"},
    {"pg_catalog.pg_extension", "0 AS oid, '' AS extname, 0 AS extnamespace, '' AS extversion"},
    {"pg_catalog.pg_inherits",
     "0 AS inhrelid, 0 AS inhparent, 0 AS inhseqno, false AS inhdetachpending"},
    {"pg_catalog.pg_policy",
     "0 AS oid, '' AS polname, 0 AS polrelid, '' AS polcmd, false AS polpermissive, "
     "[0] AS polroles, '' AS polqual, '' AS polwithcheck"},
    {"pg_catalog.pg_proc",
     "0 AS oid, '' AS proname, 0 AS pronamespace, '' AS prokind, 0 AS prorettype"},
    {"pg_catalog.pg_publication", "0 AS oid, '' AS pubname, false AS puballtables"},
    {"pg_catalog.pg_publication_namespace", "0 AS pnpubid, 0 AS pnnspid"},
    {"pg_catalog.pg_publication_rel", "0 AS prpubid, 0 AS prrelid, '' AS prqual, [0] AS prattrs"},
    {"pg_catalog.pg_range", "0 AS rngtypid, 0 AS rngsubtype, 0 AS rngmultitypid"},
    {"pg_catalog.pg_rewrite", "0 AS oid, '' AS rulename, 0 AS ev_class"},
    {"pg_catalog.pg_sequence",
     "0 AS seqrelid, 0 AS seqstart, 0 AS seqincrement, 0 AS seqmax, 0 AS seqmin, 0 AS seqcache, "
     "false AS seqcycle"},
    {"pg_catalog.pg_statistic_ext",
     "0 AS oid, 0 AS stxrelid, '' AS stxname, 0 AS stxnamespace, 0 AS stxstattarget, "
     "[''] AS stxkind"},
    {"pg_catalog.pg_tablespace", "0 AS oid, '' AS spcname"},
};

}  // namespace

std::optional<std::string> FindPgView(std::string_view qualified_name) {
  for (const auto& [name, query] : kPgViews) {
    if (SameName(name, qualified_name)) return std::string(query);
  }
  for (const auto& [name, columns] : kEmptyPgViews) {
    if (SameName(name, qualified_name)) return Concat("SELECT ", columns, " WHERE false");
  }
  return std::nullopt;
}

std::string NameBehindPgCatalog(std::string_view name) {
  constexpr std::string_view kOwn = "quern_schema.";
  return name.starts_with(kOwn) ? Concat("information_schema.", name.substr(kOwn.size()))
                                : std::string(name);
}

}  // namespace quern::internal
