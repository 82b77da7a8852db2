// The functions of pg_catalog.h. A parameter hides a column of its name, so each starts with _.
#include "base/text.h"
#include "statement/pg_catalog.h"

namespace quern::internal {
namespace {

struct PgMacro {
  std::string_view names;  // With spaces between them.
  std::string_view sql;
};

constexpr PgMacro kPgMacros[] = {
    {"current_database current_catalog", "() AS 'quern'"},
    {"current_schema", "() AS 'public'"},
    {"current_schemas", "(_implicit) AS if(_implicit, ['pg_catalog', 'public'], ['public'])"},
    {"current_setting", R"((_name, _may_be_missing := false) AS coalesce(
       (SELECT setting FROM pg_catalog.pg_settings WHERE lower(name) = lower(_name)),
       if(_may_be_missing, NULL, error('there is no setting ' || _name))))"},
    {"pg_encoding_to_char", "(_encoding) AS 'UTF8'"},
    {"pg_get_userbyid", "(_role) AS (SELECT rolname FROM pg_catalog.pg_roles WHERE oid = _role)"},
    {"pg_is_in_recovery pg_relation_is_publishable", "(_object := NULL) AS false"},
    {"pg_table_is_visible pg_type_is_visible pg_function_is_visible", "(_object) AS true"},

    // Descriptions of objects.
    {"format_type", R"((_type, _modifier) AS (
       SELECT sql_name || if(name = 'numeric' AND _modifier >= 4,
                             concat('(', (_modifier - 4) >> 16, ',', (_modifier - 4) & 65535, ')'), '')
                       || suffix
       FROM (SELECT *, unnest([oid, array_oid]) AS either, unnest(['', '[]']) AS suffix
             FROM pg_catalog._types)
       WHERE either = _type))"},
    {"pg_get_constraintdef", R"((_key, _pretty := false) AS (
       SELECT 'PRIMARY KEY (' || _quoted_names(attnames) || ')'
       FROM pg_catalog._keys WHERE oid = _key))"},
    {"pg_get_expr", "(_expression, _relation, _pretty := false) AS _expression::TEXT"},
    {"pg_get_indexdef", R"((_key, _column := 0, _pretty := false) AS (
       SELECT if(_column > 0, quote_ident(attnames[_column]),
                 concat('CREATE UNIQUE INDEX ', quote_ident(name), ' ON ', quote_ident(table_name),
                        ' USING quern (', _quoted_names(attnames), ')'))
       FROM pg_catalog._keys WHERE oid = _key))"},
    // Drivers want the reserved words that the SQL standard lacks.
    {"pg_get_keywords", R"(() AS TABLE
       SELECT unnest(['ilike', 'limit', 'offset', 'qualify']) AS word, 'R' AS catcode)"},
    {"pg_size_pretty", "(_bytes) AS format_bytes(_bytes)"},
    // The argument of these two is often 'name'::regclass, a subquery, which a macro cannot use
    // within another. So they look it up in a JSON object.
    {"pg_get_viewdef", R"((_view, _pretty := false) AS (
       SELECT json_group_object(oid, view_definition)
       FROM pg_catalog._relations JOIN quern_schema.views USING (table_schema, table_name)
       )->>_key_of(_view))"},
    {"pg_table_size pg_relation_size", R"((_relation) AS CAST((
       SELECT json_group_object(oid, bytes) FROM pg_catalog._relations
       JOIN (SELECT name, bytes FROM quern_tables() UNION ALL SELECT name, bytes FROM quern_rollups())
         ON name = table_name AND table_schema = 'main'
       )->>_key_of(_relation) AS BIGINT))"},
    {"_key_of", "(_name TEXT) AS concat(regclass(_name)), (_oid) AS concat(_oid)"},
    // What these describe does not exist.
    {"col_description obj_description shobj_description pg_get_function_arguments "
     "pg_get_function_result pg_get_ruledef pg_get_serial_sequence pg_get_statisticsobjdef_columns",
     "(_object, _detail := NULL) AS NULL::TEXT"},

    // Casts such as ::regclass, from a name to its OID and back. The parser calls regclassout for
    // ::regclass::text.
    {"to_regclass", R"((_name) AS coalesce(
       (SELECT arg_min(oid, nspoid) FROM pg_catalog._relations
        WHERE lower(replace(_name, '"', ''))
              IN (lower(table_name), lower(nspname || '.' || table_name))),
       CASE replace(_name, 'pg_catalog.', '')
         WHEN 'pg_type' THEN 1247 WHEN 'pg_proc' THEN 1255 WHEN 'pg_class' THEN 1259
         WHEN 'pg_constraint' THEN 2606 WHEN 'pg_namespace' THEN 2615 END))"},
    {"regclass", R"(
       (_name TEXT) AS coalesce(TRY_CAST(_name AS BIGINT), to_regclass(_name),
                                error('there is no table ' || _name)),
       (_oid) AS regclassout(_oid))"},
    {"regclassout", R"(
       (_name TEXT) AS _name,
       (_oid) AS (SELECT quote_ident(relname) FROM pg_catalog.pg_class WHERE oid = _oid))"},
    {"to_regtype", R"((_name) AS (
       SELECT if(ends_with(_name, '[]'), array_oid, oid) FROM pg_catalog._types
       WHERE lower(regexp_replace(_name, '^pg_catalog\.|"|\[\]$', '', 'g')) IN (name, sql_name)))"},
    {"regtype", R"(
       (_name TEXT) AS coalesce(to_regtype(_name), error('there is no type ' || _name)),
       (_oid) AS regtypeout(_oid))"},
    {"regtypeout", "(_name TEXT) AS _name, (_oid) AS format_type(_oid, -1)"},
    {"regnamespace", R"(
       (_name TEXT) AS (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = _name),
       (_oid) AS regnamespaceout(_oid))"},
    {"regnamespaceout", R"(
       (_name TEXT) AS _name,
       (_oid) AS (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = _oid))"},
    // The catalog holds functions by name.
    {"regproc regprocout", "(_name TEXT) AS replace(_name, 'pg_catalog.', '')"},

    // Lists and text.
    {"array_remove", "(_list, _value) AS list_filter(_list, lambda x: x IS DISTINCT FROM _value)"},
    {"array_upper", "(_list, _dimension) AS nullif(array_length(_list, _dimension), 0)"},
    {"generate_subscripts",
     "(_list, _dimension := 1) AS unnest(generate_series(1, array_length(_list, _dimension)))"},
    {"_pg_expandarray",
     "(_list) AS unnest(list_transform(_list, lambda x, n: json_object('x', x, 'n', n)))"},
    {"quote_ident", R"((_name) AS if(regexp_full_match(_name, '[a-z_][a-z0-9_]*'), _name,
                                     '"' || replace(_name, '"', '""') || '"'))"},
    {"_quoted_names", "(_names) AS array_to_string([quote_ident(n) FOR n IN _names], ', ')"},
};

std::string MacroOfText(std::string_view text) {
  std::string sql = "() AS '";
  for (const char c : text) sql.append(c == '\'' ? 2 : 1, c);
  return sql + '\'';
}

}  // namespace

std::optional<std::string> FindPgMacro(std::string_view name, const Client& client) {
  if (name == "current_user" || name == "session_user") return MacroOfText(*client.pg_user());
  if (name == "pg_backend_pid") return Concat("() AS ", client.id() % INT32_MAX);
  if (name == "version") return MacroOfText("PostgreSQL 15.0, as spoken by Quern");
  // A table's size would tell a tenant about the others' rows.
  if (client.tenant() && (name == "pg_table_size" || name == "pg_relation_size")) {
    return "(_relation) AS NULL::BIGINT";
  }
  const std::string word = Concat(" ", name, " ");
  for (const auto& [names, sql] : kPgMacros) {
    if (Concat(" ", names, " ").find(word) != std::string::npos) return std::string(sql);
  }
  return std::nullopt;
}

}  // namespace quern::internal
