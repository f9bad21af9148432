//! The operations that the window asks for, without Tauri.
