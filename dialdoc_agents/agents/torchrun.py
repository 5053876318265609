"""`torchrun ... -m dialdoc_agents.agents.torchrun OPTIONS`: `parlai train_model OPTIONS` on several processes.

ParlAI's own launchers need NCCL on one machine, or SLURM. This one also runs across machines, and on CPUs with gloo.
"""

import os

import torch
import torch.distributed as dist
from parlai.scripts import train_model
from parlai.utils import distributed, logging

from dialdoc_agents.models.device import Hardware
from dialdoc_agents.training import ranks


def main() -> None:
    opt = train_model.setup_args().parse_args()
    on_gpus = Hardware.detect(cuda=not opt.get("no_cuda")).is_gpu
    if on_gpus:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group(ranks.backend(on_gpus=on_gpus))
    distributed.all_gather_list = train_model.all_gather_list = ranks.gather  # ParlAI's own calls .cuda()
    if ranks.rank():
        logging.disable()
    train_model.TrainLoop(opt).train()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
