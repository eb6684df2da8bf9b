// Runs SQL statements whose answers are known, and fails if one gives another.

#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

static const struct {
  const char *statement, *answer;
} queries[] = {
    {"CREATE TABLE t(n INTEGER PRIMARY KEY, square, name)", ""},
    {"WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 20000) "
     "INSERT INTO t SELECT n, n * n, printf('row%05d', 20001 - n) FROM up",
     ""},
    {"CREATE INDEX by_name ON t(name)", ""},
    {"SELECT sum(square) FROM t", "2666866670000"},
    {"SELECT avg(n) FROM t", "10000.5"},
    {"SELECT count(*) FROM t a JOIN t b ON a.square = b.n", "141"},
    {"SELECT group_concat(n) FROM (SELECT n FROM t ORDER BY name LIMIT 3)", "20000,19999,19998"},
    {"SELECT count(DISTINCT square % 101) FROM t", "51"},
    {"SELECT max(total) FROM (SELECT sum(n) OVER (ORDER BY n ROWS 2 PRECEDING) total FROM t)",
     "59997"},
    {"SELECT hex(upper(replace(name, 'row', 'x'))) FROM t WHERE n = 20000", "583030303031"},
    {"DELETE FROM t WHERE n % 3 = 0", ""},
    {"VACUUM", ""},
    {"SELECT count(*) FROM t WHERE name LIKE 'ROW%'", "13334"},
    {"PRAGMA integrity_check", "ok"},
};

enum { LONGEST_ANSWER = 100 };

static int keep_answer(void *answer, int count, char **values, char **names) {
  snprintf(answer, LONGEST_ANSWER, "%s", values[0] ? values[0] : "NULL");
  return 0;
}

int main(void) {
  sqlite3 *database;
  if (sqlite3_open(":memory:", &database))
    return 1;
  for (size_t at = 0; at < sizeof queries / sizeof *queries; at++) {
    char answer[LONGEST_ANSWER] = "";
    if (sqlite3_exec(database, queries[at].statement, keep_answer, answer, NULL) ||
        strcmp(answer, queries[at].answer)) {
      printf("%s\ngave '%s': %s\n", queries[at].statement, answer, sqlite3_errmsg(database));
      return 1;
    }
  }
  return sqlite3_close(database);
}
