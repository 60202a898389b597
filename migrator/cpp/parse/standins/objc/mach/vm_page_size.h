// Stand-in: the page size in torch's MPS allocator header.
#pragma once

extern "C" unsigned long vm_page_size;
