//! Times the engine in process, for `scripts/bench policy`.
//!
//! `decide POLICY CALLS` prints, as a JSON array, the nanoseconds that each call takes from its JSON text to a full
//! verdict. Paths are judged by their text alone.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use sayso_policy::{Call, Input, Policy, Source, Surroundings, Tool};
use serde::Deserialize;
use serde_json::value::RawValue;

const PASSES: usize = 5;

#[derive(Deserialize)]
struct Line<'a> {
    name: String,
    #[serde(borrow)]
    input: &'a RawValue,
    cwd: Option<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let files = std::env::args().skip(1).map(std::fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    let [policy, lines] = files.as_slice() else { return Err("usage: decide POLICY CALLS".into()) };
    let policy = Policy::parse(policy)?;
    let lines = lines.lines().map(serde_json::from_str).collect::<Result<Vec<Line>, _>>()?;
    let surroundings = Surroundings {
        home: Some("/home/dev"),
        sayso_home: Some("/home/dev/.local/share/sayso"),
        ..Default::default()
    };
    let mut times = vec![Vec::new(); lines.len()];
    for _ in 0..PASSES {
        for (line, times) in lines.iter().zip(&mut times) {
            let start = Instant::now();
            let call = Call::new(Source::ClaudeCode, Tool::named(&line.name), Input::from_raw(line.input)?);
            black_box(policy.judge(&Call { cwd: line.cwd.clone(), ..call }, &surroundings));
            times.push(start.elapsed().as_nanos());
        }
    }
    let medians: Vec<u128> = times.iter_mut().map(|times| *times.select_nth_unstable(PASSES / 2).1).collect();
    println!("{medians:?}");
    Ok(())
}
