//! SQLite's settings for the whole process, which it takes only before its first connection.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::sync::Once;

use rusqlite::{Connection, OpenFlags, ffi};

/// Every connection is opened here.
#[expect(unsafe_code, reason = "rusqlite does not wrap these settings")]
pub(super) fn connect(path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    static CONFIGURED: Once = Once::new();
    // SAFETY: no other thread is in SQLite until this is done, and the arguments have the documented types.
    CONFIGURED.call_once(|| unsafe {
        let none: c_int = 0;
        // Counting its memory takes a lock for each allocation.
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, none);
        // It would set up twenty pages at once, most of which a hook never uses.
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_PAGECACHE, std::ptr::null_mut::<c_void>(), none, none);
    });
    Connection::open_with_flags(path, flags)
}
