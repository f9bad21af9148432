//! Fills the store in `SAYSO_HOME` with ninety days of chained calls, for benchmarks.
//!
//!     cargo run --release -p sayso-desk --example fill -- CALLS [PENDING [CORPUS]]
//!
//! The corpus has a `{"name", "input", "cwd"}` on each line. Each of its calls is judged once, by the home's policy,
//! and repeated with a number of its own. What is asked was answered; the last PENDING calls still wait.

use std::error::Error;
use std::{env, fs};

use jiff::{SignedDuration, Timestamp};
use sayso_desk::{Desk, Home, Judgement, Outcome, PastCall, Request, Route};
use sayso_policy::{Call, Effect, Input, Source, Tool};
use serde_json::{Value, json};

const PAST: SignedDuration = SignedDuration::from_hours(90 * 24);
const CALLS_IN_A_SESSION: u64 = 400;
/// One in this many of the calls that no rule decides was put to a person.
const PROMPTED: u64 = 25;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let calls: u64 = arguments.next().ok_or("usage: fill CALLS [PENDING [CORPUS]]")?.parse()?;
    let pending: u64 = arguments.next().map_or(Ok(0), |pending| pending.parse())?;
    let corpus: Vec<Value> = match arguments.next() {
        Some(path) => {
            fs::read_to_string(path)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?
        }
        None => (0..calls.clamp(1, 5000)).map(made_up).collect(),
    };
    env::var_os("SAYSO_HOME").ok_or("set SAYSO_HOME to a scratch folder")?;
    let desk = Desk::open(&Home::from_env()?)?;
    if desk.log_position()? > 0 {
        return Err("this store is in use; set SAYSO_HOME to a scratch folder".into());
    }
    let judged = |line: &Value| -> Result<(Call, Judgement), Box<dyn Error>> {
        let tool = Tool::named(line["name"].as_str().ok_or("a call has no name")?);
        let mut call = Call::new(Source::ClaudeCode, tool, Input::parse(&line["input"].to_string())?);
        call.cwd = line["cwd"].as_str().map(Into::into);
        let judgement = desk.judge(&call)?;
        Ok((call, judgement))
    };
    let corpus: Vec<_> = corpus.iter().map(judged).collect::<Result<_, _>>()?;

    let (now, mut input_bytes) = (Timestamp::now() - SignedDuration::from_mins(2), 0);
    for start in (0..calls + pending).step_by(20_000) {
        let mut batch = Vec::new();
        for number in start..(start + 20_000).min(calls + pending) {
            let (mut call, mut judgement) = corpus[number as usize % corpus.len()].clone();
            let mut input = call.input.value().clone();
            input["description"] = format!("step {number}").into();
            call.input = Input::parse(&input.to_string())?;
            input_bytes += call.input.text().len();
            let (waits, dice) = (number >= calls, scattered(number));
            if waits || (judgement.verdict.effect == Effect::Inherit && dice % PROMPTED == 0) {
                judgement.verdict.effect = Effect::Ask;
            }
            let session = format!(
                "{:016x}{:016x}",
                scattered(number / CALLS_IN_A_SESSION + 1),
                number / CALLS_IN_A_SESSION
            );
            let outcome = if dice % 7 == 0 { Outcome::Deny } else { Outcome::Allow };
            let waited = SignedDuration::from_secs((dice % 89) as i64 + 1);
            batch.push(PastCall {
                at: now - PAST.mul_f64(calls.saturating_sub(number + 1) as f64 / calls.max(1) as f64),
                request: Request::new(call, session, format!("toolu_{number:08}{dice:016x}"), Route::Reply),
                judgement,
                answer: (!waits).then(|| (outcome, waited, "user:reviewer".to_owned())),
            });
        }
        desk.fill(batch)?;
    }
    println!(
        "{}",
        json!({ "calls": calls + pending, "rows": desk.log_position()?, "input_bytes": input_bytes })
    );
    Ok(())
}

fn scattered(number: u64) -> u64 {
    number.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 3
}

fn made_up(number: u64) -> Value {
    const WORDS: [&str; 12] = [
        "cart", "order", "price", "stock", "invoice", "refund", "search", "login", "mail", "report", "tax",
        "user",
    ];
    let word = |salt: u64| WORDS[(scattered(number * 16 + salt) % 12) as usize];
    let file = format!("/work/shop/src/{}/{}_{}.rs", word(1), word(2), word(3));
    let code = format!(
        "pub fn {}_{}(id: u64) -> Result<{}> {{\n    load(id + {number})\n}}",
        word(4),
        word(5),
        word(6)
    );
    let (name, input) = match scattered(number) % 100 {
        0..30 => ("Read", json!({ "file_path": file })),
        30..45 => ("Grep", json!({ "pattern": format!("fn {}", word(4)), "path": "/work/shop/src" })),
        45..65 => (
            "Edit",
            json!({ "file_path": file, "old_string": code, "new_string": code.replace("load", "fetch") }),
        ),
        65..80 => ("Bash", json!({ "command": format!("cargo test -p {} {} | tail -20", word(1), word(2)) })),
        80..94 => ("Bash", json!({ "command": format!("git log --oneline -{} -- {file}", number % 30) })),
        94..96 => (
            "WebFetch",
            json!({ "url": format!("https://docs.example.com/{}", word(1)), "prompt": "Summarise" }),
        ),
        96..99 => (
            "mcp__tracker__comment",
            json!({ "issue": number, "body": format!("The {} is mended.", word(1)) }),
        ),
        _ => ("Bash", json!({ "command": format!("git push --force origin {}", word(1)) })),
    };
    json!({ "name": name, "input": input, "cwd": "/work/shop" })
}
