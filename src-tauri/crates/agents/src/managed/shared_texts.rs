//! One copy of each text that thousands of sessions have in common.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

#[derive(Default)]
pub struct SharedTexts(RefCell<HashSet<Arc<str>>>);

impl SharedTexts {
    pub fn share(&self, text: &str) -> Arc<str> {
        let mut in_use = self.0.borrow_mut();
        in_use.get(text).cloned().unwrap_or_else(|| {
            if in_use.len() == in_use.capacity() {
                in_use.retain(|text| Arc::strong_count(text) > 1);
            }
            let text = Arc::from(text);
            in_use.insert(Arc::clone(&text));
            text
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_kept_once_and_only_while_it_is_used() {
        let texts = SharedTexts::default();
        let kept = texts.share("kept");
        (0..1000).for_each(|number| assert_eq!(*texts.share(&number.to_string()), number.to_string()));
        assert!(Arc::ptr_eq(&kept, &texts.share("kept")) && texts.0.borrow().len() < 10);
    }
}
