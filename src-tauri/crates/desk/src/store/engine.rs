//! The parts of SQLite that rusqlite does not reach.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::sync::Once;

use rusqlite::{Connection, OpenFlags, ffi};

/// Every connection is opened here, since SQLite takes settings for the whole process only before its first.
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

/// Whether the file was deleted or replaced since it was opened.
#[expect(unsafe_code, reason = "rusqlite does not wrap this question")]
pub(super) fn has_moved(connection: &Connection) -> bool {
    let mut moved: c_int = 0;
    // SAFETY: the connection is open, and this operation writes one integer.
    unsafe {
        ffi::sqlite3_file_control(
            connection.handle(),
            c"main".as_ptr(),
            ffi::SQLITE_FCNTL_HAS_MOVED,
            (&raw mut moved).cast(),
        );
    }
    moved != 0
}
