#[cfg(quick_start)]
mod quick_start;

use std::borrow::Cow;

fn main() -> std::process::ExitCode {
    sayso_cli::main(page_file)
}

#[cfg(carries_page)]
fn page_file(name: &str) -> Option<Cow<'static, [u8]>> {
    const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/page_files.rs"));
    FILES.iter().find(|(known, _)| *known == name).map(|(_, file)| Cow::Borrowed(*file))
}

/// A debug build reads `ui/dist` at each load, as the window does.
#[cfg(not(carries_page))]
fn page_file(name: &str) -> Option<Cow<'static, [u8]>> {
    std::fs::read(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("ui/dist").join(name))
        .ok()
        .map(Cow::Owned)
}
