//! Changes to the names of a state dict.

pub(super) enum Rename {
    Anywhere { from: String, to: String },
    Prefix { from: String, to: String },
}

impl Rename {
    pub fn apply(&self, name: String) -> String {
        match self {
            Self::Anywhere { from, to } => name.replace(from, to),
            Self::Prefix { from, to } => match name.strip_prefix(from) {
                Some(rest) if !splits_word(from, rest) => format!("{to}{rest}"),
                _ => name,
            },
        }
    }
}

fn splits_word(prefix: &str, rest: &str) -> bool {
    prefix.ends_with(char::is_alphanumeric) && rest.starts_with(|next| next != '.')
}
