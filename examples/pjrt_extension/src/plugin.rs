//! Just enough of the PJRT C API to run one program on one f32 vector.

use std::ptr::null_mut;
use std::slice;

use pjrt_sys::*;

/// An argument struct, followed by zeros for the fields that PJRT has added since pjrt-sys 0.2.0.
/// A plugin refuses a struct that is shorter than its own.
#[repr(C)]
struct Padded<T>(T, [usize; 16]);

macro_rules! padded {
    ($struct:ident { $($field:ident: $value:expr),* }) => {
        Padded(
            $struct { struct_size: size_of::<Padded<$struct>>(), $($field: $value,)* ..Default::default() },
            [0; 16],
        )
    };
}

/// Calls a function of the API, and gives its argument struct with the results filled in.
macro_rules! call {
    ($api:ident.$function:ident($struct:ident $fields:tt)) => {{
        let mut arguments = padded!($struct $fields);
        let function = $api.$function.ok_or(concat!("the plugin lacks ", stringify!($function)))?;
        check($api, function((&raw mut arguments).cast()))?;
        arguments.0
    }};
}

unsafe fn check(api: &PJRT_Api, error: *mut PJRT_Error) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    let (describe, destroy) = api.PJRT_Error_Message.zip(api.PJRT_Error_Destroy).ok_or("failed")?;
    unsafe {
        let mut found = padded!(PJRT_Error_Message_Args { error: error });
        describe((&raw mut found).cast());
        let text = slice::from_raw_parts(found.0.message.cast(), found.0.message_size);
        let text = String::from_utf8_lossy(text).into_owned();
        destroy(std::ptr::from_mut(&mut padded!(PJRT_Error_Destroy_Args { error: error })).cast());
        Err(text)
    }
}

/// # Safety
///
/// `path` must be a PJRT plugin, and the module must have one parameter and one result.
/// To stay short, this frees nothing when a call fails.
pub unsafe fn run(
    path: &str,
    module: &[u8],
    options: &[u8],
    input: &[f32],
) -> Result<Vec<f32>, String> {
    unsafe {
        // A plugin cannot be unloaded: its threads go on running.
        let library =
            Box::leak(Box::new(libloading::Library::new(path).map_err(|e| e.to_string())?));
        let get_api = library.get::<extern "C" fn() -> *const PJRT_Api>(b"GetPjrtApi");
        let api = &*get_api.map_err(|error| error.to_string())?();
        call!(api.PJRT_Plugin_Initialize(PJRT_Plugin_Initialize_Args {}));
        let client = call!(api.PJRT_Client_Create(PJRT_Client_Create_Args {})).client;
        let devices =
            call!(api.PJRT_Client_AddressableDevices(PJRT_Client_AddressableDevices_Args {
                client: client
            }));

        let program = padded!(PJRT_Program {
            code: module.as_ptr().cast_mut().cast(),
            code_size: module.len(),
            format: c"hlo".as_ptr(),
            format_size: 3
        });
        let executable = call!(api.PJRT_Client_Compile(PJRT_Client_Compile_Args {
            client: client,
            program: (&raw const program).cast(),
            compile_options: options.as_ptr().cast(),
            compile_options_size: options.len()
        }))
        .executable;

        let dimensions = [input.len() as i64];
        let sent =
            call!(api.PJRT_Client_BufferFromHostBuffer(PJRT_Client_BufferFromHostBuffer_Args {
                client: client,
                device: *devices.addressable_devices,
                data: input.as_ptr().cast(),
                type_: PJRT_Buffer_Type_PJRT_Buffer_Type_F32,
                dims: dimensions.as_ptr(),
                num_dims: 1
            }));
        let mut result = null_mut();
        let (inputs, outputs) = ([&raw const sent.buffer], [&raw mut result]);
        let mut settings = padded!(PJRT_ExecuteOptions {});
        call!(api.PJRT_LoadedExecutable_Execute(PJRT_LoadedExecutable_Execute_Args {
            executable: executable,
            options: (&raw mut settings).cast(),
            argument_lists: inputs.as_ptr(),
            num_devices: 1,
            num_args: 1,
            output_lists: outputs.as_ptr()
        }));

        let size =
            call!(api.PJRT_Buffer_ToHostBuffer(PJRT_Buffer_ToHostBuffer_Args { src: result }));
        let mut output = vec![0.0_f32; size.dst_size / 4];
        let copy = call!(api.PJRT_Buffer_ToHostBuffer(PJRT_Buffer_ToHostBuffer_Args {
            src: result,
            dst: output.as_mut_ptr().cast(),
            dst_size: 4 * output.len()
        }));
        for event in [sent.done_with_host_buffer, copy.event] {
            call!(api.PJRT_Event_Await(PJRT_Event_Await_Args { event: event }));
            call!(api.PJRT_Event_Destroy(PJRT_Event_Destroy_Args { event: event }));
        }
        for buffer in [sent.buffer, result] {
            call!(api.PJRT_Buffer_Destroy(PJRT_Buffer_Destroy_Args { buffer: buffer }));
        }
        call!(api.PJRT_LoadedExecutable_Destroy(PJRT_LoadedExecutable_Destroy_Args {
            executable: executable
        }));
        call!(api.PJRT_Client_Destroy(PJRT_Client_Destroy_Args { client: client }));
        Ok(output)
    }
}
