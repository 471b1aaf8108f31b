//! Every kernel on Oclgrind, a simulated device that reports races and stray accesses.

mod catalogue;
mod everyday;
mod simulator;
mod workloads;

use std::collections::BTreeSet;
use std::iter;

use wavefall::fft::{Compute, Shape};
use wavefall::gpu::opencl::{Grid, ProgramSource};

use self::catalogue::{Entry, entry_points};
use self::simulator::{Simulator, work_of_this_process};
use self::workloads::{DOCTOR_CHECKS, WORKLOADS};
use crate::support::compute;

fn every_kernel_runs_clean(shape: Shape) {
    if let Some(work) = work_of_this_process() {
        let (_, workload) = WORKLOADS.iter().find(|(name, _)| *name == work).unwrap();
        // Proofs would take the simulator minutes.
        let mut compute = compute(shape);
        compute.needs_proof = false;
        return workload(&compute);
    }
    let simulator = Simulator::new(shape);
    let runs = WORKLOADS.iter().map(|(name, _)| simulator.run_this_test(name));

    let (entries, mut covered) = (entry_points(), BTreeSet::new());
    for run in runs.chain(iter::once_with(|| simulator.run_doctor(&DOCTOR_CHECKS))) {
        assert!(run.reports.is_empty(), "Oclgrind reports, in {}:\n{}", run.work, run.reports);
        for name in &run.kernels {
            // Names repeat between files, and Oclgrind gives only the name.
            let is_candidate = |entry: &&Entry| entry.name == *name && run.files.contains(&entry.file);
            let candidates: Vec<_> = entries.iter().filter(is_candidate).collect();
            assert_eq!(candidates.len(), 1, "{name}, in {}, must be from one file: {candidates:?}", run.work);
            covered.extend(candidates);
        }
    }
    let missed: Vec<_> = entries.iter().filter(|entry| entry.is_in(shape) && !covered.contains(entry)).collect();
    assert!(missed.is_empty(), "these never ran, so add them to a workload: {missed:#?}");
    println!("{shape:?}: {} of the {} kernels ran, and the rest are the other shape's", covered.len(), entries.len());
}

#[test]
fn every_kernel_runs_clean_in_groups() {
    every_kernel_runs_clean(Shape::Groups);
}

#[test]
fn every_kernel_runs_clean_in_lanes() {
    every_kernel_runs_clean(Shape::Lanes);
}

const FAULTY: &str = "
    kernel void no_barrier(global uint *values) {
        local uint shared[4];
        shared[get_local_id(0)] = get_global_id(0);
        values[get_global_id(0)] = shared[3 - get_local_id(0)];
    }
    kernel void groups_collide(global uint *values) { values[get_local_id(0)] = 1; }
    kernel void one_too_far(global uint *values) { values[get_global_id(0) + 1] = 1; }";

fn run_faulty(compute: &Compute, name: &str) {
    let kernel = compute.build(&ProgramSource::default().file(("faulty.cl", FAULTY))).unwrap().kernel(name).unwrap();
    compute.queue.run(kernel.launch(Grid::groups(2, 4)).arg(&compute.queue.zeros::<u32>(8).unwrap())).unwrap();
    compute.queue.finish().unwrap();
}

#[test]
fn races_and_stray_writes_are_reported() {
    if let Some(kernel) = work_of_this_process() {
        return run_faulty(&compute(Shape::Groups), &kernel);
    }
    let simulator = Simulator::new(Shape::Groups);
    for (kernel, report) in [
        ("no_barrier", "Read-write data race at local memory"),
        ("groups_collide", "Write-write data race at global memory"),
        ("one_too_far", "Invalid write of size 4"),
    ] {
        let run = simulator.run_this_test(kernel);
        assert!(run.reports.contains(report), "{kernel}: {}", run.reports);
    }
}
