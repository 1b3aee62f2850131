//! The arena's physics.

use std::ops::{Index, IndexMut};

use rapier2d::prelude::*;

use crate::field::{self, RADIUS};

const WALL_SEGMENTS: usize = 32;
/// Thick enough that nothing passes through in one step.
const WALL_HALF_THICKNESS: f32 = 2.0;

/// A round, walled floor seen from above.
pub(crate) struct World(PhysicsWorld);

impl World {
    pub(crate) fn new(step_seconds: f32) -> Self {
        let mut world = PhysicsWorld::new();
        world.gravity = Vector::ZERO;
        world.integration_parameters.dt = step_seconds;
        for segment in 0..WALL_SEGMENTS {
            let angle = field::bearing(segment, WALL_SEGMENTS);
            let wall = ColliderBuilder::cuboid(WALL_HALF_THICKNESS, 1.3)
                .translation(field::polar(angle, RADIUS + WALL_HALF_THICKNESS))
                .rotation(angle)
                .friction(0.0)
                .restitution(0.9);
            world.colliders.insert(wall);
        }
        Self(world)
    }

    /// Adds a body that loses speed to the floor at the rate `damping`.
    pub(crate) fn add(
        &mut self,
        at: Vector,
        damping: f32,
        shape: ColliderBuilder,
    ) -> RigidBodyHandle {
        let body = RigidBodyBuilder::dynamic()
            .translation(at)
            .linear_damping(damping)
            .angular_damping(damping)
            .can_sleep(false);
        self.0.insert(body, shape).0
    }

    pub(crate) fn step(&mut self) {
        self.0.step();
    }

    pub(crate) fn bodies(&self) -> impl Iterator<Item = &RigidBody> {
        self.0.bodies.iter().map(|(_, body)| body)
    }
}

/// Leaves out the pipelines, which hold only scratch space between steps.
impl Clone for World {
    fn clone(&self) -> Self {
        let world = &self.0;
        Self(PhysicsWorld {
            gravity: world.gravity,
            integration_parameters: world.integration_parameters,
            islands: world.islands.clone(),
            broad_phase: world.broad_phase.clone(),
            narrow_phase: world.narrow_phase.clone(),
            bodies: world.bodies.clone(),
            colliders: world.colliders.clone(),
            impulse_joints: world.impulse_joints.clone(),
            multibody_joints: world.multibody_joints.clone(),
            soft_bodies: world.soft_bodies.clone(),
            ccd_solver: world.ccd_solver.clone(),
            physics_pipeline: PhysicsPipeline::new(),
            collision_pipeline: CollisionPipeline::new(),
        })
    }
}

impl Index<RigidBodyHandle> for World {
    type Output = RigidBody;

    fn index(&self, handle: RigidBodyHandle) -> &RigidBody {
        &self.0.bodies[handle]
    }
}

impl IndexMut<RigidBodyHandle> for World {
    fn index_mut(&mut self, handle: RigidBodyHandle) -> &mut RigidBody {
        &mut self.0.bodies[handle]
    }
}
