/// Converts both ways between structs whose fields have the same names and convertible types.
macro_rules! mirror {
    ($name:ident { $($field:ident),* } $(lists { $($list:ident),* })?) => {
        mirror!(@from $name => msg::$name, $($field)*; $($($list)*)?);
        mirror!(@from msg::$name => $name, $($field)*; $($($list)*)?);
    };
    ($name:ident($message:ty)) => {
        impl From<$message> for $name {
            fn from(message: $message) -> Self {
                Self(message.data)
            }
        }
        impl From<$name> for $message {
            fn from(value: $name) -> Self {
                Self { data: value.0 }
            }
        }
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
