import type { Rules } from '../checks.ts'
import { ARGO } from './argo.ts'
import { CLOUD } from './cloud.ts'
import { CLUSTERS } from './clusters.ts'
import { DATABASES } from './databases.ts'
import { FLUX } from './flux.ts'
import { GATEWAY_API } from './gateway-api.ts'
import { MONITORING } from './monitoring.ts'
import { NETWORKING } from './networking.ts'
import { PROMOTER } from './promoter.ts'
import { SECRETS } from './secrets.ts'
import { STORAGE } from './storage.ts'
import { STREAMING } from './streaming.ts'
import { WORKLOADS } from './workloads.ts'

export const OPERATORS: Rules[] = [
  ARGO,
  CLOUD,
  CLUSTERS,
  DATABASES,
  FLUX,
  GATEWAY_API,
  MONITORING,
  NETWORKING,
  PROMOTER,
  SECRETS,
  STORAGE,
  STREAMING,
  WORKLOADS,
]
