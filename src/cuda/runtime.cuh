/* The CUDA back end's functions: see core/backend.h. */
#pragma once

#include <cuda_runtime.h>

#include "core/gpu.h"

extern const shoal_backend shoal_cuda_backend;

void shoal_cuda_fill(shoal_context *context, void *memory, int byte, size_t bytes);
void shoal_cuda_copy(shoal_context *context, const strided_copy *copy);
void shoal_cuda_transfer(shoal_context *context, const byte_copy *copies, int count);
void shoal_cuda_prepare_download(shoal_context *context, byte_copy copy);
cudaError_t shoal_cuda_free_ring(struct pinned_ring *ring);
bool shoal_cuda_set_milestone(shoal_context *context);
void shoal_cuda_step_aside(shoal_context *context);
void shoal_cuda_step_back(shoal_context *context);
void shoal_cuda_fetch(shoal_context *context, void *host, const void *memory, size_t bytes);
void shoal_cuda_wait(shoal_context *context);
program_report *shoal_cuda_mailbox(shoal_context *context);
program_report shoal_cuda_collect(shoal_context *context);
