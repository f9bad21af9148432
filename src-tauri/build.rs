use std::{env, fs, path};

fn main() {
    println!("cargo::rustc-check-cfg=cfg(carries_page, quick_start)");
    println!("cargo::rerun-if-changed=src-tauri/build.rs");
    link_for_a_quick_start();
    #[cfg(feature = "desktop")]
    desktop::build();
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        list_page_files();
    }
}

/// Lets `sayso` carry the interface for a shared desk's browsers. Without a built one it carries none.
fn list_page_files() {
    println!("cargo::rustc-cfg=carries_page");
    #[cfg(not(feature = "desktop"))]
    println!("cargo::rerun-if-changed=ui/dist");
    let assets = fs::read_dir("ui/dist/assets").into_iter().flatten().flatten();
    let assets = assets.map(|file| format!("assets/{}", file.file_name().display()));
    let entries: String = assets
        .chain(["index.html".to_owned()])
        .filter_map(|name| Some((path::absolute("ui/dist").ok()?.join(&name), name)))
        .filter(|(file, _)| file.is_file())
        .map(|(file, name)| format!("({name:?}, include_bytes!({file:?})),"))
        .collect();
    let list = path::Path::new(&env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("page_files.rs");
    fs::write(list, format!("&[{entries}]")).expect("OUT_DIR should be writable");
}

/// `sayso` starts once for every tool call, and would spend half of that on relocations, libraries and page faults.
fn link_for_a_quick_start() {
    const LAYOUT: &str = "src-tauri/src/bin/sayso/hook-layout.ld";
    let variable = |name| env::var(name).unwrap_or_default();
    let link = |argument: &str| println!("cargo::rustc-link-arg-bin=sayso={argument}");
    if variable("TARGET") != "x86_64-unknown-linux-gnu"
        || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        return;
    }
    println!("cargo::rustc-cfg=quick_start");
    link("-Wl,--wrap=main");
    if variable("PROFILE") != "release" {
        return;
    }
    link("-no-pie");
    link("-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive");
    // A linker of the user's choice, such as mold, may not read scripts.
    if variable("RUSTC_LINKER").is_empty() && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link") {
        println!("cargo::rerun-if-changed={LAYOUT}");
        link(&format!("-T{}/{LAYOUT}", variable("CARGO_MANIFEST_DIR")));
    }
}

#[cfg(feature = "desktop")]
mod desktop {
    use std::process::Command;

    const LOCK_FILE: &str = "ui/package-lock.json";

    pub fn build() {
        for path in ["ui/src", "ui/index.html", "ui/vite.config.ts", LOCK_FILE, "src-tauri/capabilities"] {
            println!("cargo::rerun-if-changed={path}");
        }
        let modified = |path| std::fs::metadata(path).and_then(|file| file.modified()).ok();
        if modified("ui/node_modules/.package-lock.json") < modified(LOCK_FILE) {
            npm(&["ci", "--include=dev", "--no-audit", "--no-fund"]);
        }
        npm(&["run", "build"]);
        let attributes =
            tauri_build::Attributes::new().capabilities_path_pattern("src-tauri/capabilities/*.json");
        tauri_build::try_build(attributes).expect("tauri.conf.json and the capabilities should be valid");
    }

    fn npm(arguments: &[&str]) {
        let status = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
            .args(arguments)
            .current_dir("ui")
            .status()
            .expect("building the window needs npm (Node.js 20 or later)");
        assert!(status.success(), "`npm {}` failed in ui/", arguments.join(" "));
    }
}
