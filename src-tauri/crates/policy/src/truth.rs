//! How sure it is that a condition holds.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Truth {
    #[default]
    No,
    /// Cannot be ruled out, though nothing points to it. Withholds an allow, and asks nobody.
    Faint,
    /// Doubt.
    Maybe,
    Yes,
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl Truth {
    /// `self` if the condition holds, else `No`.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::No }
    }

    pub fn any(truths: impl IntoIterator<Item = Self>) -> Self {
        let mut surest = Self::No;
        for truth in truths {
            surest = surest.max(truth);
            if surest == Self::Yes {
                break;
            }
        }
        surest
    }

    pub fn all(truths: impl IntoIterator<Item = Self>) -> Self {
        let mut weakest = Self::Yes;
        for truth in truths {
            weakest = weakest.min(truth);
            if weakest == Self::No {
                break;
            }
        }
        weakest
    }
}

/// Deny and ask rules look wide; allow rules look narrow. An exception looks the other way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Breadth {
    Narrow,
    Wide,
}

impl Breadth {
    pub fn opposite(self) -> Self {
        match self {
            Self::Narrow => Self::Wide,
            Self::Wide => Self::Narrow,
        }
    }
}
