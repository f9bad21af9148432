//! What is known of a shell at one point in a script.

use std::rc::Rc;

use crate::arg::Arg;

/// Beyond these, the working folder or a variable counts as unknown.
const MAX_FOLDERS: usize = 8;
const MAX_VARIABLES: usize = 64;
const MAX_VALUE_BYTES: usize = 16 * 1024;
pub const UNKNOWN_FOLDER: &str = "/\0";

#[derive(Clone)]
pub struct State {
    /// Each folder that the shell could be in.
    pub folders: Rc<[String]>,
    variables: Rc<Vec<(String, Rc<Arg>)>>,
    /// The shell has exited on this path through the script.
    pub has_exited: bool,
}

impl State {
    pub fn new(cwd: &str) -> Self {
        Self { folders: Rc::new([cwd.to_owned()]), variables: Rc::default(), has_exited: false }
    }

    pub fn variable(&self, name: &str) -> Option<&Arg> {
        self.variables.iter().find(|(known, _)| known == name).map(|(_, value)| &**value)
    }

    pub fn set(&mut self, name: &str, value: Arg) {
        self.forget(name);
        // The shell itself sets `_` after every command.
        if name != "_" && self.variables.len() < MAX_VARIABLES && value.text.len() <= MAX_VALUE_BYTES {
            Rc::make_mut(&mut self.variables).push((name.to_owned(), Rc::new(value)));
        }
    }

    pub fn forget(&mut self, name: &str) {
        if self.variable(name).is_some() {
            Rc::make_mut(&mut self.variables).retain(|(known, _)| known != name);
        }
    }

    pub fn forget_variables(&mut self) {
        if !self.variables.is_empty() {
            self.variables = Rc::default();
        }
    }

    pub fn add_folders(&mut self, others: &[String]) {
        let new: Vec<&String> = others.iter().filter(|folder| !self.folders.contains(folder)).collect();
        if new.is_empty() {
            return;
        }
        let mut folders: Vec<String> = self.folders.iter().chain(new).cloned().collect();
        if folders.len() > MAX_FOLDERS {
            folders.truncate(MAX_FOLDERS - 1);
            folders.push(UNKNOWN_FOLDER.to_owned());
        }
        self.folders = folders.into();
    }

    /// What holds whichever of the two ways the script went.
    pub fn merge(&mut self, other: &Self) {
        if self.has_exited && !other.has_exited {
            *self = other.clone();
        } else if self.has_exited == other.has_exited {
            self.add_folders(&other.folders);
            if !Rc::ptr_eq(&self.variables, &other.variables) {
                Rc::make_mut(&mut self.variables)
                    .retain(|(name, value)| other.variable(name) == Some(&**value));
            }
        }
    }
}
