//! The parts of rcl that r2r does not offer. All of the package's `unsafe` is here.
//!
//! Invariants:
//! - Every rcl struct starts zero-initialised, is initialised once, and is finalised once.
//! - A struct that rcl keeps a pointer to is boxed, so that it never moves.
//! - Whatever rcl returns is copied into Rust values before it is freed.

use std::{
    ffi::{CStr, CString, c_char},
    ptr,
};

use anyhow::{Result, bail};
use r2r_rcl::*;

use crate::config::{Value, Values};

// From rcl/remap.h, which r2r's bindings leave out.
unsafe extern "C" {
    fn rcl_remap_topic_name(
        local_arguments: *const rcl_arguments_t,
        global_arguments: *const rcl_arguments_t,
        topic_name: *const c_char,
        node_name: *const c_char,
        node_namespace: *const c_char,
        allocator: rcl_allocator_t,
        output_name: *mut *mut c_char,
    ) -> rcl_ret_t;
}

/// This process's `--ros-args`, with the parameter files that they name.
pub struct Arguments(rcl_arguments_t);

impl Arguments {
    pub fn parse() -> Result<Self> {
        let words = std::env::args_os()
            .map(|word| Ok(CString::new(word.into_string().unwrap_or_default())?));
        let words = words.collect::<Result<Vec<_>>>()?;
        let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        // SAFETY: `argv` holds `argv.len()` strings that outlive the call.
        unsafe {
            let mut parsed = rcl_get_zero_initialized_arguments();
            let allocator = rcutils_get_default_allocator();
            check(rcl_parse_arguments(
                argv.len().try_into()?,
                argv.as_ptr(),
                allocator,
                &mut parsed,
            ))?;
            Ok(Self(parsed))
        }
    }

    /// Each section of the parameter files in order, with the pattern of nodes that it is for.
    pub fn parameter_sections(&self) -> Result<Vec<(String, Values)>> {
        // SAFETY: rcl returns null or a table whose arrays have the lengths that it states.
        unsafe {
            let mut owned = ptr::null_mut();
            check(rcl_arguments_get_param_overrides(&self.0, &mut owned))?;
            let Some(table) = owned.as_ref() else { return Ok(Vec::new()) };
            let patterns = slice(table.node_names, table.num_nodes);
            let sections = (patterns.iter().zip(slice(table.params, table.num_nodes)))
                .map(|(&pattern, section)| {
                    let names = slice(section.parameter_names, section.num_params);
                    let values =
                        (names.iter().zip(slice(section.parameter_values, section.num_params)))
                            .filter_map(|(&name, variant)| Some((text(name), value(variant)?)));
                    (text(pattern), values.collect())
                })
                .collect();
            rcl_yaml_node_struct_fini(owned);
            Ok(sections)
        }
    }

    /// What the remapping rules make of the absolute name `topic`.
    pub fn remap(&self, topic: &str, node: &str, namespace: &str) -> Result<String> {
        let (c_topic, node, namespace) =
            (CString::new(topic)?, CString::new(node)?, CString::new(namespace)?);
        // SAFETY: the output is null, or a string from `allocator` that is ours to free.
        unsafe {
            let allocator = rcutils_get_default_allocator();
            let mut output = ptr::null_mut();
            check(rcl_remap_topic_name(
                ptr::null(),
                &self.0,
                c_topic.as_ptr(),
                node.as_ptr(),
                namespace.as_ptr(),
                allocator,
                &mut output,
            ))?;
            if output.is_null() {
                return Ok(topic.into());
            }
            let remapped = text(output);
            if let Some(free) = allocator.deallocate {
                free(output.cast(), allocator.state);
            }
            Ok(remapped)
        }
    }
}

impl Drop for Arguments {
    fn drop(&mut self) {
        // SAFETY: `parse` initialised it.
        unsafe { rcl_arguments_fini(&mut self.0) };
    }
}

/// A second, hidden node, because r2r cannot list subscribers and keeps its own node private.
pub struct Graph {
    node: Box<rcl_node_t>,
    context: Box<rcl_context_t>,
}

impl Graph {
    pub fn join(name: &str, namespace: &str) -> Result<Self> {
        let (name, namespace) = (CString::new(name)?, CString::new(namespace)?);
        // SAFETY: rcl's finalisers accept the zero-initialised structs that a failure leaves.
        unsafe {
            let mut graph = Self {
                node: Box::new(rcl_get_zero_initialized_node()),
                context: Box::new(rcl_get_zero_initialized_context()),
            };
            let mut options = rcl_get_zero_initialized_init_options();
            check(rcl_init_options_init(&mut options, rcutils_get_default_allocator()))?;
            let started = check(rcl_init(0, ptr::null(), &options, &mut *graph.context));
            rcl_init_options_fini(&mut options);
            started?;

            let options =
                rcl_node_options_t { enable_rosout: false, ..rcl_node_get_default_options() };
            let Self { node, context } = &mut graph;
            check(rcl_node_init(
                &mut **node,
                name.as_ptr(),
                namespace.as_ptr(),
                &mut **context,
                &options,
            ))?;
            Ok(graph)
        }
    }

    /// The message type of each subscription to the absolute name `topic`.
    pub fn subscribed_types(&self, topic: &str) -> Result<Vec<String>> {
        let topic = CString::new(topic)?;
        // SAFETY: the node is initialised, and rcl fills the array with `size` entries.
        unsafe {
            let mut allocator = rcutils_get_default_allocator();
            let mut found = rmw_get_zero_initialized_topic_endpoint_info_array();
            check(rcl_get_subscriptions_info_by_topic(
                &*self.node,
                &mut allocator,
                topic.as_ptr(),
                false,
                &mut found,
            ))?;
            let types = slice(found.info_array, found.size)
                .iter()
                .map(|info| text(info.topic_type))
                .collect();
            check(rmw_topic_endpoint_info_array_fini(&mut found, &mut allocator))?;
            Ok(types)
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the node goes before its context, and neither is used again.
        unsafe {
            rcl_node_fini(&mut *self.node);
            rcl_shutdown(&mut *self.context);
            rcl_context_fini(&mut *self.context);
        }
    }
}

/// Whether `--log-level` lets `logger` speak at `level`.
pub fn is_logged(logger: &str, level: u8) -> bool {
    // SAFETY: the string outlives the call, and logging was initialised with r2r's context.
    CString::new(logger).is_ok_and(|logger| unsafe {
        rcutils_logging_logger_is_enabled_for(logger.as_ptr(), level.into())
    })
}

fn check(code: rcl_ret_t) -> Result<()> {
    if code == RCL_RET_OK as rcl_ret_t {
        return Ok(());
    }
    // SAFETY: the error is this thread's own, and its message is NUL-terminated.
    let message = unsafe {
        let message = text(rcutils_get_error_string().str_.as_ptr());
        rcutils_reset_error();
        message
    };
    // What follows is a place in rcl's source.
    bail!("{}", message.split(", at ").next().unwrap_or_default())
}

/// # Safety
/// `data` is null, or points to `len` values that outlive the slice.
unsafe fn slice<'a, T>(data: *const T, len: usize) -> &'a [T] {
    if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data, len) } }
}

/// # Safety
/// `string` is null or NUL-terminated.
unsafe fn text(string: *const c_char) -> String {
    if string.is_null() {
        String::new()
    } else {
        unsafe { CStr::from_ptr(string) }.to_string_lossy().into()
    }
}

/// `None` for an empty list, which rcl gives no type.
///
/// # Safety
/// `variant` is as rcl's parameter parser filled it.
unsafe fn value(variant: &rcl_variant_t) -> Option<Value> {
    fn list<T: Copy>(items: &[T], value: impl Fn(T) -> Value) -> Value {
        Value::List(items.iter().copied().map(value).collect())
    }
    unsafe {
        (variant.bool_value.as_ref().copied().map(Value::Flag))
            .or(variant.integer_value.as_ref().copied().map(Value::Integer))
            .or(variant.double_value.as_ref().copied().map(Value::Number))
            .or((!variant.string_value.is_null()).then(|| Value::Text(text(variant.string_value))))
            .or(variant
                .bool_array_value
                .as_ref()
                .map(|a| list(slice(a.values, a.size), Value::Flag)))
            .or(variant
                .integer_array_value
                .as_ref()
                .map(|a| list(slice(a.values, a.size), Value::Integer)))
            .or(variant
                .double_array_value
                .as_ref()
                .map(|a| list(slice(a.values, a.size), Value::Number)))
            .or(variant
                .string_array_value
                .as_ref()
                .map(|a| list(slice(a.data, a.size), |s| Value::Text(text(s)))))
    }
}
