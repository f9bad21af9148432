//! The tray icon, with the number of waiting calls drawn on it.

use anyhow::Context;
use tauri::AppHandle;
use tauri::image::Image;
use tauri::menu::MenuBuilder;
use tauri::tray::{MouseButton, MouseButtonState, TrayIcon, TrayIconBuilder, TrayIconEvent};

use crate::window;

const SIZE: usize = 64;
/// 0 to 9 and `+`, each five rows of three pixels, one octal digit a row.
const GLYPHS: [u16; 11] =
    [0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717, 0o02720];

pub fn create(app: &AppHandle) -> anyhow::Result<TrayIcon> {
    let menu = MenuBuilder::new(app).text("open", "Open Sayso").separator().text("quit", "Quit").build()?;
    let tray = TrayIconBuilder::new()
        .icon(icon(app, 0)?)
        .menu(&menu)
        .show_menu_on_left_click(false)
        .on_menu_event(|app, item| if item.id == "quit" { app.exit(0) } else { window::show(app, None) })
        .on_tray_icon_event(|tray, event| {
            if let TrayIconEvent::Click {
                button: MouseButton::Left,
                button_state: MouseButtonState::Up,
                ..
            } = event
            {
                window::show(tray.app_handle(), None);
            }
        });
    Ok(tray.build(app)?)
}

pub fn show_count(tray: &TrayIcon, waiting: usize) -> anyhow::Result<()> {
    let words =
        if waiting == 0 { "Sayso: nothing waits".to_owned() } else { format!("Sayso: {waiting} waiting") };
    tray.set_icon(Some(icon(tray.app_handle(), waiting)?))?;
    Ok(tray.set_tooltip(Some(words))?)
}

/// Creating an icon succeeds even where nothing shows it, and a window hidden there could not be got back.
#[cfg(target_os = "linux")]
pub fn has_host() -> bool {
    let ask = || -> zbus::Result<bool> {
        let bus = zbus::blocking::Connection::session()?;
        Ok(zbus::blocking::fdo::DBusProxy::new(&bus)?
            .name_has_owner("org.kde.StatusNotifierWatcher".try_into()?)?)
    };
    ask().unwrap_or(false)
}

#[cfg(not(target_os = "linux"))]
pub fn has_host() -> bool {
    true
}

/// The app's icon, or while calls wait its shape in amber with their number.
fn icon(app: &AppHandle, waiting: usize) -> anyhow::Result<Image<'static>> {
    let source = app.default_window_icon().context("the app has no icon")?;
    let (width, height) = (source.width() as usize, source.height() as usize);
    let glyphs = match waiting {
        0..=9 => vec![waiting],
        10..=99 => vec![waiting / 10, waiting % 10],
        _ => vec![9, 9, 10],
    };
    let scale = [7, 6, 4][glyphs.len() - 1];
    let (left, top) = ((SIZE - (4 * glyphs.len() - 1) * scale) / 2, (SIZE - 5 * scale) / 2);
    let is_inked = |x: usize, y: usize| {
        let (column, row) = (x.checked_sub(left)? / scale, y.checked_sub(top)? / scale);
        let glyph = GLYPHS[*glyphs.get(column / 4)?];
        Some(column % 4 < 3 && row < 5 && glyph >> (14 - 3 * row - column % 4) & 1 == 1)
    };
    let mut pixels = Vec::with_capacity(SIZE * SIZE * 4);
    for (x, y) in (0..SIZE * SIZE).map(|index| (index % SIZE, index / SIZE)) {
        let pixel = &source.rgba()[4 * (y * height / SIZE * width + x * width / SIZE)..][..4];
        match (waiting, is_inked(x, y)) {
            (0, _) => pixels.extend(pixel),
            (_, Some(true)) => pixels.extend([0x1a, 0x1b, 0x20, 0xff]),
            _ => pixels.extend([0xf5, 0xb9, 0x42, pixel[3]]),
        }
    }
    Ok(Image::new_owned(pixels, SIZE as u32, SIZE as u32))
}
