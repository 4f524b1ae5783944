/// Converts both ways between structs whose fields have the same names and convertible types.
macro_rules! mirror {
    ($name:ident { $($field:ident),* } $(lists { $($list:ident),* })?) => {
        mirror!(@from $name => msg::$name, $($field)*; $($($list)*)?);
        mirror!(@from msg::$name => $name, $($field)*; $($($list)*)?);
    };
    (@from $from:ty => $to:ty, $($field:ident)*; $($list:ident)*) => {
        impl From<$from> for $to {
            fn from(source: $from) -> Self {
                Self {
                    $($field: source.$field.into(),)*
                    $($list: source.$list.into_iter().map(Into::into).collect(),)*
                }
            }
        }
    };
}

pub(super) use mirror;
