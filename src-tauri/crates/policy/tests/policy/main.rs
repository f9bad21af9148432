mod cases;
mod documents;
mod fields;
mod files;
mod fuzz;
mod generate;
mod limits;
mod manual;
mod properties;
#[cfg(unix)]
mod real_bash;
mod review;
mod runs;
mod settings;
mod starter;
mod support;
