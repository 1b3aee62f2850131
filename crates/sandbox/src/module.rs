//! A game that can be instantiated.

use std::sync::Arc;

use tickseal_sim::Fault;
use tickseal_sim::abi::Host;
use tickseal_sim::format::GameId;

use crate::bundle::Bundle;
use crate::instance::Instance;
use crate::limits::{BUNDLE_FUEL, Fuel, MODULE_FUEL};
use crate::meter::Meter;

/// A compiled game module, or an evaluated bundle. Clones share it.
#[derive(Clone, Debug)]
pub struct Module(pub(crate) Code);

#[derive(Clone, Debug)]
pub(crate) enum Code {
    Wasm(wasmtime::Module),
    Bundle(Arc<Bundle>),
}

impl Module {
    /// The memory that its code and data take, in bytes. QuickJS, which bundles share, is left out.
    pub fn size(&self) -> usize {
        match &self.0 {
            Code::Wasm(code) => {
                let image = code.image_range();
                image.end.addr() - image.start.addr()
            }
            Code::Bundle(bundle) => bundle.size(),
        }
    }

    /// A new instance, not yet started.
    pub fn instantiate(&self) -> Result<Host<Instance>, Fault> {
        let instance = match &self.0 {
            Code::Wasm(code) => Instance::new(Meter::instantiate(code, self.fuel())?, None),
            Code::Bundle(bundle) => Instance::new(bundle.instantiate()?, Some(bundle.clone())),
        };
        instance.map(Host)
    }

    /// The version of its ABI, or why no host plays it.
    pub fn abi_version(&self) -> Result<u32, Fault> {
        self.instantiate()?.version()
    }

    /// What rules call the game, if this is a bundle.
    pub fn script_id(&self) -> Option<&GameId> {
        self.bundle().map(|bundle| &bundle.id)
    }

    /// The length of a command, if this is the bundle of a game that declares its input.
    pub fn command_bytes(&self) -> Option<usize> {
        self.bundle()?.command_bytes
    }

    pub(crate) fn fuel(&self) -> &'static Fuel {
        if self.bundle().is_some() { &BUNDLE_FUEL } else { &MODULE_FUEL }
    }

    fn bundle(&self) -> Option<&Bundle> {
        match &self.0 {
            Code::Wasm(_) => None,
            Code::Bundle(bundle) => Some(bundle),
        }
    }
}
