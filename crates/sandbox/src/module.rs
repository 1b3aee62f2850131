//! Compiling a `.wasm` file.

use std::sync::LazyLock;

use tickseal_sim::Fault;
use tickseal_sim::abi::Host;
use wasmtime::{Config, Engine};

use crate::instance::Instance;
use crate::limits::MAX_MODULE_BYTES;

type Compiler = LazyLock<wasmtime::Result<Engine>>;

static COMPILER: Compiler = LazyLock::new(|| Engine::new(&config()));
static COMPILER_WITH_OTHER_NANS: Compiler =
    LazyLock::new(|| Engine::new(config().cranelift_nan_canonicalization(true)));

fn config() -> Config {
    let mut config = Config::new();
    // Relaxed SIMD may give other results on other processors, and some browsers lack 64-bit memory.
    config.consume_fuel(true).wasm_relaxed_simd(false).wasm_memory64(false);
    config
}

/// A compiled game module. Clones share the code.
#[derive(Clone, Debug)]
pub struct Module(wasmtime::Module);

impl Module {
    /// Compiles a `.wasm` file, which for a game with physics takes about a second, or says why it
    /// is no game module.
    pub fn compile(wasm: &[u8]) -> Result<Self, Fault> {
        Self::compile_with(&COMPILER, wasm)
    }

    /// As on a processor whose NaNs have other bits than x86's, which wasm allows.
    pub(crate) fn compile_with_other_nans(wasm: &[u8]) -> Result<Self, Fault> {
        Self::compile_with(&COMPILER_WITH_OTHER_NANS, wasm)
    }

    fn compile_with(compiler: &Compiler, wasm: &[u8]) -> Result<Self, Fault> {
        if !wasm.starts_with(b"\0asm") {
            return Err(Fault("it is not WebAssembly in binary form".into()));
        }
        if wasm.len() > MAX_MODULE_BYTES {
            let limit = MAX_MODULE_BYTES >> 20;
            return Err(Fault(format!("it has over {limit} MiB: build it for release")));
        }
        let compiler = compiler.as_ref().map_err(|error| Fault(error.to_string()))?;
        let module = wasmtime::Module::from_binary(compiler, wasm)
            .map_err(|error| Fault(format!("it does not compile: {}", error.root_cause())))?;
        if let Some(import) = module.imports().next() {
            let name = format!("{}.{}", import.module(), import.name());
            let name = name.escape_debug();
            return Err(Fault(format!("it needs {name}, and a game module imports nothing")));
        }
        let module = Self(module);
        module.instantiate()?.check_version()?;
        Ok(module)
    }

    /// The memory that its code and data take, in bytes.
    pub fn size(&self) -> usize {
        let image = self.0.image_range();
        image.end.addr() - image.start.addr()
    }

    /// A game of its own, not yet started.
    pub fn instantiate(&self) -> Result<Host<Instance>, Fault> {
        Instance::new(&self.0).map(Host)
    }
}
