//! `cedar POLICIES CALLS` prints, as a JSON array, the nanoseconds that each call takes from its JSON text to a decision.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use cedar_policy::{Authorizer, Entities, PolicySet};
use sayso_bench_cedar::Requests;
use serde_json::Value;

const PASSES: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let files = std::env::args().skip(1).map(std::fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    let [policies, lines] = files.as_slice() else { return Err("usage: cedar POLICIES CALLS".into()) };
    let policies: PolicySet = policies.parse()?;
    let mut calls = Vec::new();
    for line in lines.lines() {
        let call: Value = serde_json::from_str(line)?;
        calls.push((call["name"].as_str().unwrap_or_default().to_owned(), call["input"].to_string()));
    }
    let (requests, authorizer, entities) = (Requests::new()?, Authorizer::new(), Entities::empty());
    let mut times: Vec<Vec<u128>> = vec![Vec::new(); calls.len()];
    for _ in 0..PASSES {
        for ((tool, input), times) in calls.iter().zip(&mut times) {
            let start = Instant::now();
            let response =
                black_box(authorizer.is_authorized(&requests.request(tool, input)?, &policies, &entities));
            times.push(start.elapsed().as_nanos());
            if let Some(error) = response.diagnostics().errors().next() {
                return Err(error.to_string().into());
            }
        }
    }
    let medians: Vec<u128> = times.iter_mut().map(|times| *times.select_nth_unstable(PASSES / 2).1).collect();
    println!("{medians:?}");
    Ok(())
}
