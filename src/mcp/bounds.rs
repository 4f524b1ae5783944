//! What one message of a client's may hold, by either transport.

use serde_json::Value;

/// The longest script, with room for JSON's escapes.
pub const MAX_MESSAGE_BYTES: usize = 512 << 10;
/// Once parsed, `[0,0,0…]` takes many times its length. A script is one value.
const MAX_VALUES: usize = 1000;
pub const TOO_LARGE: &str = "A message may be at most 512 KiB, and hold at most 1000 values.";

pub fn has_too_many_values(message: &Value) -> bool {
    count_values(message) > MAX_VALUES
}

/// serde_json parses to a depth of 128 at most.
fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(fields) => fields.values().map(count_values).sum(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_script_is_one_value_and_a_long_list_is_many() {
        assert!(!has_too_many_values(&json!({"params": {"source": "0,".repeat(100_000)}})));
        assert!(has_too_many_values(&json!({"params": {"_meta": {"a": vec![[0; 10]; 100]}}})));
    }
}
