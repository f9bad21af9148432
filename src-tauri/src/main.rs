//! The desktop shell: a window on the API crate, with notifications and a tray icon.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod assets;
mod attention;
mod notification;
mod refusals;
mod system;
mod tray;
mod window;

use sayso_api::{Access, Api, ApiError, Caller, DeskEvent, Preferences, Request};
use sayso_desk::{Channel, Home, Reviewer};
use tauri::ipc::Response;
use tauri::{AppHandle, Emitter, Manager, RunEvent};

use crate::attention::Attendant;

fn main() -> anyhow::Result<()> {
    #[cfg(target_os = "linux")]
    draw_without_the_gpu();
    sayso_cli::log_to_standard_error(false);
    let home = Home::from_env()?;
    let app = system::with_plugins(tauri::Builder::default(), &home)
        .invoke_handler(tauri::generate_handler![request])
        .setup(move |app| Ok(start(app.handle(), home)?))
        .build(assets::context())?;
    app.run(|app, event| {
        if let RunEvent::Exit = event {
            app.state::<Api>().end_sample();
            app.state::<Attendant>().leave();
        }
    });
    Ok(())
}

/// A page of text gains nothing from WebKit's GPU renderer, which starts slowly, takes much memory and leaves
/// the window blank with some drivers.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "WebKit offers this switch only as an environment variable")]
fn draw_without_the_gpu() {
    const SWITCH: &str = "WEBKIT_DISABLE_DMABUF_RENDERER";
    if std::env::var_os(SWITCH).is_none() {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::set_var(SWITCH, "1") };
    }
}

fn start(app: &AppHandle, home: Home) -> anyhow::Result<()> {
    let preferences = Preferences::load(&home).unwrap_or_default();
    let (attendant, attend) = Attendant::new(app.clone());
    app.manage(attendant);
    let handle = app.clone();
    // Hooks leave some prompts to the terminal unless a window is there to show them.
    app.manage(home.mark_window_open().ok());
    tauri::async_runtime::spawn(watch_hosted_sessions(home.clone()));
    let joined = home.clone();
    std::thread::spawn(move || sayso_team::courier::stay(&joined));
    app.manage(Api::new(home, move |event| pass_on(&handle, event)));
    window::create(app, &preferences)?;
    tauri::async_runtime::spawn(attend);
    tauri::async_runtime::spawn(refusals::report(app.clone()));
    system::start(app, &preferences);
    Ok(())
}

async fn watch_hosted_sessions(home: Home) {
    while let Err(error) = sayso_agents::managed::watch(home.clone()).await {
        tracing::warn!("hosted sessions are not watched: {error}");
        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    }
}

fn pass_on(app: &AppHandle, event: DeskEvent) {
    let _ = app.emit("desk", event);
    app.state::<Attendant>().poke();
}

/// The page's one command.
#[tauri::command]
async fn request(app: AppHandle, request: Request) -> Result<Response, ApiError> {
    let run = move || {
        let api = app.state::<Api>();
        if let Request::set_preferences(wanted) = &request {
            system::apply(&app, &Preferences::load(api.home())?, wanted).map_err(ApiError::unavailable)?;
        }
        api.dispatch(&Caller { reviewer: Reviewer::local(Channel::Window), access: Access::Machine }, request)
    };
    tauri::async_runtime::spawn_blocking(run).await.map_err(ApiError::unavailable)?.map(Response::new)
}
