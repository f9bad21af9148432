//! Where the page comes from. A release build carries it. A debug build reads `ui/dist` at each load,
//! so that `npm run build` in `ui/` is all that a change to the page needs.

#[cfg(not(debug_assertions))]
pub fn context() -> tauri::Context {
    tauri::generate_context!()
}

#[cfg(debug_assertions)]
pub fn context() -> tauri::Context {
    tauri::generate_context!(assets = on_disk::BuiltPage)
}

#[cfg(debug_assertions)]
mod on_disk {
    use std::borrow::Cow;
    use std::path::Path;

    use tauri::utils::assets::{AssetKey, AssetsIter, CspHash};

    pub struct BuiltPage;

    impl tauri::Assets<tauri::Wry> for BuiltPage {
        fn get(&self, key: &AssetKey) -> Option<Cow<'_, [u8]>> {
            let name = Some(key.as_ref().trim_start_matches('/')).filter(|name| !name.contains(".."))?;
            std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("ui/dist").join(name))
                .ok()
                .map(Cow::Owned)
        }

        fn iter(&self) -> Box<AssetsIter<'_>> {
            Box::new(std::iter::empty())
        }

        fn csp_hashes(&self, _: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
            Box::new(std::iter::empty())
        }
    }
}
