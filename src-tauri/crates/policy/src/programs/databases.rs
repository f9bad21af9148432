//! Statements that throw a database's content away.

use super::escapes::without_flag;
use super::{Findings, Invocation};
use crate::class::Class;
use crate::wildcard::fold;
use crate::words::listed;

const SQL_CLIENTS: &str = "psql pgcli mysql mysqlsh mariadb mycli sqlite3 litecli duckdb sqlcmd sqlplus usql clickhouse \
    clickhouse-client cockroach cqlsh snowsql bq wrangler turso heroku prisma";
/// Programs that take code, in which a call can empty a collection or a table.
const CONSOLES: &str = "mongo mongosh rails manage.py artisan";
const EMPTYING_CALLS: [&str; 8] = [
    ".drop()",
    "dropdatabase(",
    "deletemany({})",
    "remove({})",
    ".delete_all",
    ".destroy_all",
    ".all().delete()",
    "::truncate()",
];

pub fn study(call: Invocation, found: &mut Findings) {
    let texts = || call.args.iter().chain(call.stdin).map(|arg| fold(without_flag(&arg.text)));
    let deletes = match call.program {
        program if listed!(SQL_CLIENTS, program) => {
            call.word(0) != ":memory:" && texts().any(|text| code_of(&text).split(';').any(drops_data))
        }
        program if listed!(CONSOLES, program) => texts()
            .map(|text| text.replace(' ', ""))
            .any(|text| EMPTYING_CALLS.iter().any(|it| text.contains(it))),
        "redis-cli" | "valkey-cli" => {
            let starts =
                |line: &str| listed!("flushall flushdb", line.split_whitespace().next().unwrap_or_default());
            texts().any(|text| text.lines().any(starts))
                || (call.has("del DEL unlink UNLINK") && call.args.iter().any(|arg| arg.splits))
        }
        _ => false,
    };
    found.classes.raise(Class::DeletesData, deletes.into());
}

/// SQL without its strings and comments.
fn code_of(sql: &str) -> String {
    let (mut code, mut rest) = (String::new(), sql);
    while let Some(at) = rest.find(['\'', '-', '/']) {
        let (before, from) = rest.split_at(at);
        code.push_str(before);
        code.push(' ');
        let quoting = [("'", "'"), ("--", "\n"), ("/*", "*/")];
        rest = match quoting.iter().find_map(|(open, close)| Some((from.strip_prefix(open)?, close))) {
            Some((inside, close)) => inside.split_once(close).map_or("", |(_, after)| after),
            None => &from[1..],
        };
    }
    code + rest
}

fn drops_data(statement: &str) -> bool {
    let words: Vec<&str> =
        statement.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let condition = words.iter().position(|word| *word == "where").map(|at| &words[at + 1..]);
    let takes_every_row = matches!(condition, None | Some(["1"] | ["1", "1"] | ["true"]));
    let changes_rows = words.windows(2).any(|pair| pair == ["delete", "from"])
        || (words.first() == Some(&"update") && words.contains(&"set"));
    words
        .windows(2)
        .any(|pair| pair[0] == "drop" && listed!("database table schema keyspace column owned", pair[1]))
        || words.first() == Some(&"truncate")
        || (changes_rows && takes_every_row)
}
