//! Edits another program's JSON settings, leaving everything else in the file as its owner wrote it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode, ObjectPropName};
use sayso_desk::write_atomically;
use serde_json::Value;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const MAX_LINKS: usize = 40;

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("there is no home folder in which to look for the agent's settings")]
    NoHome,
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: io::Error },
    #[error("{path} is not valid JSON, so it was left as it is: {cause}")]
    Malformed { path: PathBuf, cause: String },
    #[error("{path} was left as it is: {what} must be {expected}")]
    Shape { path: PathBuf, what: String, expected: &'static str },
    #[error("{path} was changed by another program just now; try again")]
    ChangedMeanwhile { path: PathBuf },
}

/// What the file's own program accepts. Hooks added to a file that it rejects would never run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// JSON, perhaps behind a byte-order mark.
    Strict,
    /// JSON without that mark.
    Plain,
    /// The same with comments.
    WithComments,
    /// For a file whose program is not known.
    Loose,
}

pub(crate) struct JsonFile {
    path: PathBuf,
    /// The text as it was read, which is empty for a file that does not exist.
    original: String,
    root: CstRootNode,
    dialect: Dialect,
}

impl JsonFile {
    pub fn open(path: &Path, dialect: Dialect) -> Result<Self, SettingsError> {
        let original = read_or_empty(path)?;
        let malformed = |cause: String| SettingsError::Malformed { path: path.to_owned(), cause };
        let json = original.trim_start_matches(BYTE_ORDER_MARK);
        let json = if json.trim().is_empty() { "{}\n" } else { json };
        if matches!(dialect, Dialect::Strict | Dialect::Plain) {
            serde_json::from_str::<Value>(json).map_err(|error| malformed(error.to_string()))?;
        }
        let is_loose = dialect == Dialect::Loose;
        let options = ParseOptions {
            allow_comments: true,
            allow_missing_commas: false,
            allow_loose_object_property_names: is_loose,
            allow_trailing_commas: is_loose,
            allow_single_quoted_strings: is_loose,
            allow_hexadecimal_numbers: is_loose,
            allow_unary_plus_numbers: is_loose,
            allow_bare_decimal_point_numbers: is_loose,
            allow_non_finite_numbers: is_loose,
            allow_extended_string_escapes: is_loose,
        };
        let root = CstRootNode::parse(json, &options).map_err(|error| malformed(error.to_string()))?;
        Ok(Self { path: path.to_owned(), original, root, dialect })
    }

    /// Whether it starts with a byte-order mark that its program rejects. Saving removes that.
    pub fn has_harmful_mark(&self) -> bool {
        self.original.starts_with(BYTE_ORDER_MARK)
            && matches!(self.dialect, Dialect::Plain | Dialect::WithComments)
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    pub fn object(&self) -> Result<CstObject, SettingsError> {
        self.root.object_value_or_create().ok_or_else(|| self.wrong_shape("the whole file", "an object"))
    }

    pub fn wrong_shape(&self, what: &str, expected: &'static str) -> SettingsError {
        SettingsError::Shape { path: self.path.clone(), what: what.to_owned(), expected }
    }

    /// Replaces the file in one step. A symbolic link stays one, and the permissions are kept.
    pub fn save(&self) -> Result<(), SettingsError> {
        if read_or_empty(&self.path)? != self.original {
            return Err(SettingsError::ChangedMeanwhile { path: self.path.clone() });
        }
        let keeps_mark = self.original.starts_with(BYTE_ORDER_MARK) && !self.has_harmful_mark();
        let mark = if keeps_mark { BYTE_ORDER_MARK } else { "" };
        replace(&self.path, &format!("{mark}{}", self.root))
    }
}

pub(crate) fn read_or_empty(path: &Path) -> Result<String, SettingsError> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.map_err(|cause| SettingsError::Read { path: path.to_owned(), cause }),
    }
}

pub(crate) fn replace(path: &Path, text: &str) -> Result<(), SettingsError> {
    let target = link_target(path);
    let write = || {
        if target.exists() {
            // A rename would replace even a file that its owner has made read-only.
            fs::File::options().write(true).open(&target)?;
        }
        write_atomically(&target, text.as_bytes()).map_err(|error| match error {
            sayso_desk::Error::File { cause, .. } => cause,
            other => io::Error::other(other),
        })
    };
    write().map_err(|cause| SettingsError::Write { path: path.to_owned(), cause })
}

/// Unlike `fs::canonicalize`, this follows a link to a file that does not exist yet.
fn link_target(path: &Path) -> PathBuf {
    let mut target = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(next) = fs::read_link(&target) else { break };
        target.pop();
        target.push(next);
    }
    target
}

/// The property of this name. Of a repeated one the agents read the last.
pub(crate) fn property(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|property| property.decoded_name().as_deref() == Some(name))
}

pub(crate) fn property_or_add(object: &CstObject, name: &str, empty: Value) -> CstObjectProp {
    property(object, name).unwrap_or_else(|| object.append(name, to_cst(empty)))
}

pub(crate) fn has_comment<N: Into<CstNode>>(node: N) -> bool {
    let node = node.into();
    node.is_comment() || node.children().into_iter().any(has_comment::<CstNode>)
}

/// Changes a key in place, so that the comments in and around its value stay.
pub(crate) fn rename(property: &CstObjectProp, name: &str) {
    match property.name() {
        Some(ObjectPropName::String(old)) => old.set_raw_value(Value::from(name).to_string()),
        Some(ObjectPropName::Word(old)) => drop(old.replace_with(name.into())),
        None => {}
    }
}

pub(crate) fn to_cst(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(to_cst).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, value)| (key, to_cst(value))).collect())
        }
    }
}
