! Calls each shape of Fortran entry point, and prints what it got.
program calls
  implicit none
#include "f90papi.h"
  integer :: check, set, code, number, state, flags, cpus, nodes, total, vendor, model, domain
  integer :: codes(2)
  integer(8) :: values(2), memory(PAPIF_DMEM_MAXVAL), before, after, places(6)
  character(len=40) :: name, label, note, vendor_name, model_name
  character(len=400) :: text
  real :: revision, mhz
  real, allocatable :: pages(:)

  check = PAPI_VER_CURRENT
  call PAPIF_library_init(check)
  if (check /= PAPI_VER_CURRENT) stop 1
  set = PAPI_NULL
  call PAPIF_create_eventset(set, check); call ok()
  name = 'perf::PAGE-FAULTS'
  call PAPIF_add_named_event(set, name, check); call ok()
  call PAPIF_event_name_to_code('task-clock', code, check); call ok()
  call PAPIF_add_event(set, code, check); call ok()
  number = 2
  call PAPIF_list_events(set, codes, number, check); call ok()
  call PAPIF_event_code_to_name(codes(1), name, check); call ok()
  print '(3a)', '[', name, ']'

  call PAPIF_get_virt_usec(before)
  call PAPIF_start(set, check); call ok()
  call PAPIF_state(set, state, check); call ok()
  allocate(pages(4000000))
  pages = 1
  call PAPIF_stop(set, values, check); call ok()
  call PAPIF_get_virt_usec(after)
  print '(a,l1)', 'counted ', state == PAPI_RUNNING .and. all(values > 0) .and. after > before

  call PAPIF_get_domain(set, domain, PAPI_DOMAIN, check); call ok()
  call PAPIF_get_dmem_info(memory, check); call ok()
  call PAPIF_get_hardware_info(cpus, nodes, total, vendor, vendor_name, model, model_name, &
                               revision, mhz)
  print '(a,l1)', 'described ', domain == PAPI_DOM_USER .and. memory(PAPIF_DMEM_RESIDENT) > 15000 &
                                .and. total > 0 .and. mhz > 0 .and. model_name /= ''
  call PAPIF_get_event_info(PAPI_TOT_INS, name, text, label, number, note, flags, check); call ok()
  print '(3a)', trim(name), ': ', trim(label)
  call PAPIF_get_exe_info(text, name, places(1), places(2), places(3), places(4), places(5), &
                          places(6), check); call ok()
  print '(2a)', 'program ', trim(name)

  call PAPIF_remove_events(set, codes, 2, check); call ok()
  call PAPIF_destroy_eventset(set, check); call ok()
  call PAPIF_start(set, check)
  call PAPIF_perror('as expected   ')
  call PAPIF_hl_region_begin('in fortran  ', check); call ok()
  call PAPIF_hl_region_end('in fortran', check); call ok()
  call PAPIF_shutdown()
contains
  subroutine ok()
    if (check == PAPI_OK) return
    call PAPIF_perror('unexpected')
    stop 1
  end subroutine
end program
