//! Compiling a `.wasm` file.

use std::path::{Path, absolute};
use std::sync::LazyLock;

use tickseal_sim::Fault;
use tickseal_sim::abi::Host;
use wasmtime::{Cache, CacheConfig, Config, Engine};

use crate::instance::Instance;
use crate::limits::{MAX_CACHE_BYTES, MAX_MODULE_BYTES};

/// Turns game modules into native code. Clones share their settings and their cache.
#[derive(Clone, Debug)]
pub struct Compiler(Result<Engine, Fault>);

impl Default for Compiler {
    /// A compiler that keeps nothing on disk.
    fn default() -> Self {
        static SHARED: LazyLock<Compiler> = LazyLock::new(|| Compiler::new(&mut Config::new()));
        SHARED.clone()
    }
}

impl Compiler {
    /// A compiler that keeps its code in the folder `path`, and deletes anything else there. The
    /// code is run unchecked, so only this user may be able to write to the folder.
    pub fn with_cache(path: &Path) -> Result<Self, Fault> {
        let mut config = CacheConfig::new();
        config.with_directory(absolute(path).map_err(|error| Fault(error.to_string()))?);
        config.with_files_total_size_soft_limit(MAX_CACHE_BYTES);
        // Compressing often used code again at a high level would take too much memory.
        config.with_optimized_compression_level(config.baseline_compression_level());
        let cache = Cache::new(config).map_err(|error| Fault(format!("{error:#}")))?;
        Ok(Self::new(Config::new().cache(Some(cache))))
    }

    /// A compiler that imitates a processor whose NaNs have other bits than x86's, which wasm
    /// allows.
    pub(crate) fn with_other_nans() -> Self {
        Self::new(Config::new().cranelift_nan_canonicalization(true))
    }

    fn new(config: &mut Config) -> Self {
        // Relaxed SIMD may give other results on other processors, and some browsers lack 64-bit
        // memory.
        config.consume_fuel(true).wasm_relaxed_simd(false).wasm_memory64(false);
        Self(Engine::new(config).map_err(|error| Fault(error.to_string())))
    }

    /// Compiles a `.wasm` file, which for a game with physics takes about a second, or says why it
    /// is no game module.
    pub fn compile(&self, wasm: &[u8]) -> Result<Module, Fault> {
        if !wasm.starts_with(b"\0asm") {
            return Err(Fault("it is not WebAssembly in binary form".into()));
        }
        if wasm.len() > MAX_MODULE_BYTES {
            let limit = MAX_MODULE_BYTES >> 20;
            return Err(Fault(format!("it has over {limit} MiB: build it for release")));
        }
        let engine = self.0.as_ref().map_err(Fault::clone)?;
        let module = wasmtime::Module::from_binary(engine, wasm)
            .map_err(|error| Fault(format!("it does not compile: {}", error.root_cause())))?;
        if let Some(import) = module.imports().next() {
            let name = format!("{}.{}", import.module(), import.name());
            let name = name.escape_debug();
            return Err(Fault(format!("it needs {name}, and a game module imports nothing")));
        }
        let module = Module(module);
        module.instantiate()?.check_version()?;
        Ok(module)
    }
}

/// A compiled game module. Clones share the code.
#[derive(Clone, Debug)]
pub struct Module(wasmtime::Module);

impl Module {
    /// The memory that its code and data take, in bytes.
    pub fn size(&self) -> usize {
        let image = self.0.image_range();
        image.end.addr() - image.start.addr()
    }

    /// A new instance, not yet started.
    pub fn instantiate(&self) -> Result<Host<Instance>, Fault> {
        Instance::new(&self.0).map(Host)
    }
}
