//! Enums that are typed on the command line, printed, and written in JSON under one set of names.

pub trait Named: Copy + 'static {
    const ALL: &'static [Self];

    fn name(self) -> &'static str;

    /// In any letter case, and with dashes or spaces for underscores.
    fn parse(text: &str) -> Option<Self> {
        let text = normalized(text);
        Self::ALL.iter().copied().find(|value| value.name() == text)
    }
}

/// A name in one spelling: lower case, with underscores.
pub(crate) fn normalized(name: &str) -> String {
    name.trim().to_lowercase().replace(['-', ' '], "_")
}

/// Declares such an enum.
#[macro_export]
macro_rules! named_enum {
    ($(#[$attribute:meta])* pub enum $name:ident { $($(#[$variant_attribute:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$variant_attribute])* #[serde(rename = $text)] $variant,)*
        }

        impl $crate::Named for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),*];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}
