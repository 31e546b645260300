//! Layers print on one line, with the names of their configs' settings, as Burn's do.

macro_rules! show_settings {
    ([$($generics:tt)*] $module:ty, |$layer:ident| { $($name:ident: $value:expr),* }) => {
        impl<$($generics)*> burn::module::ModuleDisplay for $module {
            fn custom_settings(&self) -> Option<burn::module::DisplaySettings> {
                burn::module::DisplaySettings::new().with_new_line_after_attribute(false).optional()
            }

            fn custom_content(&self, content: burn::module::Content) -> Option<burn::module::Content> {
                let $layer = self;
                content$(.add_debug_attribute(stringify!($name), &&$value))*.optional()
            }
        }
    };
}

pub(crate) use show_settings;
